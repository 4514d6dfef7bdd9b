// The names of the clusters, and of a few selected rows.

import { rgb } from "./colours.js";
import { clamp } from "./dom.js";
import { drawGuides, overlapping } from "./marks.js";
import { stroke } from "./pen.js";
import { boundsOf } from "./scene.js";

const FONT = "600 12px Inter, system-ui, sans-serif";
const [LINE, PADDING] = [14, 3];
const [LINE_LETTERS, MAX_LINES] = [20, 4];
const MAX_NAMES = 150;
const NAMED_ROWS = 20;
/** In a cluster this large, no single dot is missed under a name. */
const DENSE_ROWS = 500;
/** The sides of a shape, in the order in which they are tried for its name. */
const SIDES = [
  [0, -1],
  [0, 1],
  [1, 0],
  [-1, 0],
  [0.7, -0.9],
  [-0.7, -0.9],
  [0.7, 0.9],
  [-0.7, 0.9],
];

export function drawTags(pen, plot, state) {
  const taken = plot.stacks.prominent.map(({ at, radius }) => [...at, 2 * radius, 2 * radius]);
  const guides = drawGuides(pen, plot, state.marks.guides);
  Object.assign(pen, { font: FONT, textAlign: "center", textBaseline: "middle" });
  const named = (state.about.key && state.selection?.names) || [];
  for (const [item, name] of named.length <= NAMED_ROWS ? named : []) {
    if (!plot.scene.has(item)) continue;
    const tag = tagOf(pen, name);
    const dot = taken.find(overlapping([...plot.onScreen(item), 0, 0])) ?? [
      ...plot.onScreen(item),
      plot.size,
      plot.size,
    ];
    drawTag(pen, plot, tag, beside(dot, tag), taken);
  }
  const isNamed = state.look.names && !plot.field && !plot.isTiled;
  plot.tags = isNamed ? drawNames(pen, plot, state, taken, guides) : [];
}

/** The cluster's name at this point of the screen, if any. */
export function tagAt({ tags }, [left, top]) {
  return tags.find(({ box }) => overlapping(box)([left, top, 0, 0]));
}

/** A name goes inside its shape if it hides little there, or if there is no room beside it. */
function drawNames(pen, plot, { clusters }, taken, guides) {
  const { camera, scene } = plot;
  const named = scene.groups.filter((group) => group && group.code !== clusters.noise);
  const groups = named.sort((a, b) => b.size - a.size).slice(0, MAX_NAMES);
  const boxes = groups.map((group) => boxOf(plot, group, clusters));
  const isClear = (box) =>
    Math.min(box[1], camera.height - box[1]) > box[3] / 2 &&
    ![...boxes, ...guides].some(overlapping(box));
  return groups.flatMap(({ code, centre, size }, index) => {
    const [tag, [x, , width, height]] = [tagOf(pen, clusters.classes[code]), boxes[index]];
    const hidden = (size * tag.width * tag.height) / (width * height);
    const spared = guides.length ? 0 : Math.min(0.04 * size, size > DENSE_ROWS ? Infinity : 5);
    // The name of a cluster that is on view stays on view.
    const within = ([left, ...rest]) => [
      x > 0 && x < camera.width ? clamp(left, tag.width / 2, camera.width - tag.width / 2) : left,
      ...rest,
    ];
    const inside = within([...camera.toScreen(...centre), tag.width, tag.height]);
    const around = beside(boxes[index], tag).map(within);
    const first = !width || hidden < spared ? [inside] : around.filter(isClear);
    const box = drawTag(pen, plot, tag, [...first, inside, ...around], taken);
    return box ? [{ code, box }] : [];
  });
}

/** On screen: the cluster's shape, or else its centre, but no less than its largest stack. */
function boxOf({ camera, outlines, stacks }, { code, centre }, clusters) {
  const stack = stacks.prominent.find(({ items }) => clusters.values[items[0]] === code);
  const [left, bottom, right, top] = boundsOf(outlines.get(code) ?? centre);
  const sides = [right - left, top - bottom].map((side) =>
    Math.max(side * camera.scale, 2 * (stack?.radius ?? 0)),
  );
  return [...camera.toScreen((left + right) / 2, (bottom + top) / 2), ...sides];
}

/** The boxes that the tag could take around this one: close by, and then past a line of text. */
function beside([x, y, width, height], tag) {
  return [PADDING, PADDING + 1.5 * LINE].flatMap((gap) => {
    const [across, down] = [(width + tag.width) / 2 + gap, (height + tag.height) / 2 + gap];
    return SIDES.map(([right, below]) => [
      x + right * across,
      y + below * down,
      tag.width,
      tag.height,
    ]);
  });
}

/** Wrapped between words, and cut short only if it is very long. */
function tagOf(pen, name) {
  const lines = [];
  for (const word of name.match(/[^\s_]{1,30}[\s_]*|[\s_]+/gu) ?? [""]) {
    if (lines.length && (lines.at(-1) + word).trimEnd().length <= LINE_LETTERS)
      lines[lines.length - 1] += word;
    else lines.push(word);
  }
  if (lines.splice(MAX_LINES).length) lines[MAX_LINES - 1] += "…";
  const texts = lines.map((line) => line.trim());
  const width = Math.max(...texts.map((text) => pen.measureText(text).width), LINE / 2) + 13;
  return { texts, width, height: LINE * texts.length + 2 * PADDING };
}

/** Draws it in the first of the boxes that covers none that is `taken`, and returns that one. */
function drawTag(pen, { ink }, { texts }, boxes, taken) {
  const box = boxes.find((each) => !taken.some(overlapping(each)));
  if (!box) return null;
  const [left, top, width, height] = box;
  taken.push(box);
  pen.beginPath();
  pen.roundRect(left - width / 2, top - height / 2, width, height, LINE / 2 + PADDING);
  pen.fillStyle = rgb(ink.paper, 0.84);
  pen.fill();
  stroke(pen, rgb(ink.text, 0.16), 1);
  pen.fillStyle = rgb(ink.text);
  texts.forEach((text, line) =>
    pen.fillText(text, left, top + 0.5 + LINE * (line - (texts.length - 1) / 2)),
  );
  return box;
}
