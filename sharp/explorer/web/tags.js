// The names of the clusters, and of a few selected rows.

import { rgb } from "./colours.js";
import { stroke } from "./pen.js";
import { SHAPED, boundsOf } from "./scene.js";

const FONT = "600 12px Inter, system-ui, sans-serif";
const TAG_HEIGHT = 20;
const NAME_LETTERS = 22;
const MAX_NAMES = 150;
/** In a cluster this large, no single dot is missed under a name. */
const DENSE_ROWS = 500;

export function drawTags(pen, plot, state) {
  Object.assign(pen, { font: FONT, textAlign: "center", textBaseline: "middle" });
  const taken = [];
  for (const [item, name] of state.selection?.names ?? []) {
    const [left, top] = plot.onScreen(item);
    if (plot.scene.has(item))
      drawTag(pen, plot, tagOf(pen, name), [left, top - plot.size / 2 - 15], taken);
  }
  if (state.look.names && !plot.field && !plot.isTiled) drawNames(pen, plot, state, taken);
}

/** A name goes inside its shape if it hides little there, or if there is no room beside it. */
function drawNames(pen, plot, { clusters, context }, taken) {
  const { camera, scene, outlines } = plot;
  const named = scene.groups.filter((group) => group && group.code !== clusters.noise);
  const groups = named.sort((a, b) => b.size - a.size).slice(0, MAX_NAMES);
  const boxes = groups.map(({ code, centre }) => {
    const isShaped = outlines.has(code) && !(context?.shape_strength < SHAPED);
    const [left, bottom, right, top] = isShaped
      ? boundsOf(outlines.get(code))
      : [...centre, ...centre];
    return [
      ...camera.toScreen((left + right) / 2, (bottom + top) / 2),
      (right - left) * camera.scale,
      (top - bottom) * camera.scale,
    ];
  });
  groups.forEach(({ code, centre, size }, index) => {
    // A found cluster's bare number would pass for a label.
    const tag = tagOf(pen, (clusters.accuracy === null ? "cluster " : "") + clusters.classes[code]);
    const [x, y, width, height] = boxes[index];
    const hidden = (size * tag.width * TAG_HEIGHT) / (width * height);
    const fitsInside = !width || hidden < Math.min(0.04 * size, size > DENSE_ROWS ? Infinity : 5);
    const [across, down] = [(width + tag.width) / 2 + 3, (height + TAG_HEIGHT) / 2 + 3];
    const beside = [
      [x, y - down],
      [x, y + down],
      [x + across, y],
      [x - across, y],
    ];
    const isClear = ([left, top]) =>
      Math.min(top, camera.height - top) > TAG_HEIGHT / 2 &&
      Math.min(left, camera.width - left) > tag.width / 2 &&
      !boxes.some(overlapping(tag, left, top));
    const inside = camera.toScreen(...centre);
    const places = fitsInside ? [inside] : [...beside.filter(isClear), inside];
    places.some((place) => drawTag(pen, plot, tag, place, taken));
  });
}

function tagOf(pen, name) {
  const [letters, half] = [[...name], NAME_LETTERS / 2];
  const text =
    letters.length > NAME_LETTERS
      ? [...letters.slice(0, half), "…", ...letters.slice(1 - half)].join("")
      : name;
  return { text, width: Math.max(pen.measureText(text).width + 13, TAG_HEIGHT) };
}

/** A box is its middle, its width and its height. */
function overlapping(tag, left, top) {
  return ([x, y, width, height]) =>
    2 * Math.abs(x - left) < width + tag.width && 2 * Math.abs(y - top) < height + TAG_HEIGHT;
}

/** Returns false, with nothing drawn, if the tag would cover one of the boxes that are `taken`. */
function drawTag(pen, { ink }, tag, [left, top], taken) {
  if (taken.some(overlapping(tag, left, top))) return false;
  taken.push([left, top, tag.width, TAG_HEIGHT]);
  pen.beginPath();
  pen.roundRect(left - tag.width / 2, top - TAG_HEIGHT / 2, tag.width, TAG_HEIGHT, TAG_HEIGHT / 2);
  pen.fillStyle = rgb(ink.paper, 0.84);
  pen.fill();
  stroke(pen, rgb(ink.text, 0.16), 1);
  pen.fillStyle = rgb(ink.text);
  pen.fillText(tag.text, left, top + 0.5);
  return true;
}
