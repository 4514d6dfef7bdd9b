// What `scenery.py` describes: bridges, parts and rings, and the guides to the order inside shapes.

import { rgb } from "./colours.js";
import { ring, stroke, trace } from "./pen.js";
import { boundsOf } from "./scene.js";

const FONT = "500 11px Inter, system-ui, sans-serif";
const LINE = 13;

export function drawMarks(pen, plot, { bridges, parts, novel }) {
  const { camera, ink } = plot;
  pen.lineCap = "butt";
  for (const [path, strength] of bridges) {
    trace(pen, camera, path);
    stroke(pen, rgb(ink.text, 0.25), 1 + 7 * strength);
  }
  for (const line of parts) {
    trace(pen, camera, line);
    stroke(pen, rgb(ink.text), 1.2, [5, 3]);
  }
  pen.lineCap = "round";
  for (const item of novel) {
    ring(pen, plot.onScreen(item), 0.65 * plot.size + 1.5);
    stroke(pen, rgb(ink.text, 0.8), 0.8);
  }
}

/** A text is left out where it would cover another. Returns the boxes of those that are drawn. */
export function drawGuides(pen, plot, guides) {
  const [{ camera, ink }, taken] = [plot, []];
  Object.assign(pen, { font: FONT, textAlign: "center", textBaseline: "middle" });
  const write = (text, [left, top], [right, down] = [0, 0]) => {
    const width = pen.measureText(text).width + 4;
    const box = [left + (right * width) / 2, top + (down * LINE) / 2, width, LINE];
    if (taken.some(overlapping(box))) return;
    taken.push(box);
    pen.fillStyle = rgb(ink.paper, 0.8);
    pen.fillRect(box[0] - width / 2, box[1] - LINE / 2, width, LINE);
    pen.fillStyle = rgb(ink.text);
    pen.fillText(text, box[0], box[1] + 0.5);
  };
  for (const { cluster, kind, texts, points } of guides) {
    const at = (index) => camera.toScreen(points[2 * index], points[2 * index + 1]);
    const clear = 1 + plot.size / LINE;
    if (kind === "border") {
      trace(pen, camera, points);
      stroke(pen, rgb(ink.text, 0.7), 1);
    } else if (kind === "band") {
      if (points[3] * camera.scale > LINE / 2) write(texts.join(" "), at(0));
    } else if (kind === "outward") {
      const bottom = boundsOf(plot.outlines.get(cluster))[1];
      write(`${texts[0]} → ${texts[2]}`, camera.toScreen(points[0], bottom), [0, 1.3]);
    } else if (kind === "corner") write(texts[0], at(0), [0, points[1] > points[3] ? -1 : 1]);
    // The median comes last, since it is the first that can be spared.
    else
      for (const index of [0, 2, 1]) {
        const inward = 1 - index;
        write(texts[index], at(index), kind === "up" ? [-1.3, -inward] : [inward, clear + 0.4]);
      }
  }
  return taken;
}

/** A box is its middle, its width and its height. */
export function overlapping([left, top, width, height]) {
  return ([x, y, across, down]) =>
    2 * Math.abs(x - left) < width + across && 2 * Math.abs(y - top) < height + down;
}
