// What is drawn over the dots: outlines, trails, arrows, and the pointer's marks.

import { rgb } from "./colours.js";
import { drawMarks } from "./marks.js";
import { ring, stroke, trace } from "./pen.js";
import { drawTags } from "./tags.js";

const ARROW_CELL = 17;
const LONGEST_ARROW = 60;

export function drawOverlay(pen, plot, state) {
  const { look, trails, marks } = state;
  Object.assign(pen, { lineJoin: "round", lineCap: "round" });
  if (look.outlines && !plot.isTiled) drawOutlines(pen, plot);
  if (look.marks) drawMarks(pen, plot, marks);
  if (!plot.isTiled) plot.stacks.draw(pen, plot);
  if (trails?.items.length) drawTrails(pen, plot, state);
  if (plot.field) drawArrows(pen, plot);
  drawTags(pen, plot, state);
  for (const pin of state.context?.pins ?? []) drawPin(pen, plot, pin);
  drawPointer(pen, plot);
}

function drawOutlines(pen, { camera, scene, outlines, colours, ink }) {
  const alike = colours.byCluster;
  for (const [code, corners] of outlines) {
    const [now, goal] = [scene.groups[code], scene.goalGroups[code]];
    if (!now || !goal) continue;
    trace(
      pen,
      camera,
      corners,
      [0, 1].map((axis) => now.centre[axis] - goal.centre[axis]),
    );
    pen.closePath();
    const tint = alike ? colours.clusters[code] : ink.text;
    pen.fillStyle = rgb(tint, alike ? 0.07 : 0.02);
    pen.fill();
    stroke(pen, rgb(tint, alike ? 0.4 : 0.2), 1);
  }
}

/** Each item's earlier places come in order of time, and fade with age. */
function drawTrails(pen, plot, { trails: { items, places }, colour }) {
  const spot = (index) => plot.camera.toScreen(places[2 * index], places[2 * index + 1]);
  for (let index = items.length - 1, age = 0; index >= 0; index--) {
    const item = items[index];
    age = items[index + 1] === item ? age + 1 : 0;
    if (!plot.scene.has(item)) continue;
    pen.fillStyle = rgb(plot.colours.of(colour, item), 0.25 + 0.7 * 0.85 ** age);
    pen.beginPath();
    pen.moveTo(...spot(index));
    pen.lineTo(...(age ? spot(index + 1) : plot.onScreen(item)));
    stroke(pen, rgb(plot.ink.text, 0.2), 2.2 + 1.3 * 0.85 ** age); // or a pale one would vanish
    stroke(pen, pen.fillStyle, 1.2 + 1.3 * 0.85 ** age);
    ring(pen, spot(index), 2.3);
    pen.fill();
  }
}

/** One row's arrow for each small cell of the screen, so zooming in shows more. */
function drawArrows(pen, plot) {
  const { camera, scene, field, ink } = plot;
  const cells = new Set();
  pen.beginPath();
  for (const item of plot.order) {
    const [left, top] = camera.toScreen(scene.goals[2 * item], scene.goals[2 * item + 1]);
    const cell = Math.floor(left / ARROW_CELL) + 4096 * Math.floor(top / ARROW_CELL);
    if (left < 0 || top < 0 || left > camera.width || top > camera.height || cells.has(cell))
      continue;
    cells.add(cell);
    const [right, up] = field.shifts.subarray(2 * item, 2 * item + 2);
    const length = Math.min(Math.hypot(right, up) * field.scale * camera.fitting, LONGEST_ARROW);
    if (length < 2) continue;
    const angle = Math.atan2(-up, right);
    const along = ([x, y], turn, far) => [
      x + far * Math.cos(angle + turn),
      y + far * Math.sin(angle + turn),
    ];
    const [tip, barb] = [along([left, top], 0, length), Math.min(length / 2, 5)];
    pen.moveTo(left, top);
    pen.lineTo(...tip);
    pen.moveTo(...along(tip, 2.65, barb));
    pen.lineTo(...tip);
    pen.lineTo(...along(tip, -2.65, barb));
  }
  stroke(pen, rgb(ink.text, 0.8), 1.1);
}

function drawPin(pen, { camera, ink }, { at }) {
  const [left, top] = camera.toScreen(...at);
  pen.beginPath();
  pen.moveTo(left, top - 10);
  pen.arc(left, top - 25, 7, 0.83 * Math.PI, 0.17 * Math.PI);
  pen.closePath();
  stroke(pen, rgb(ink.paper), 3);
  pen.fillStyle = rgb(ink.text);
  pen.fill();
  ring(pen, [left, top - 25], 2.5);
  pen.fillStyle = rgb(ink.paper);
  pen.fill();
}

function drawPointer(pen, plot) {
  const { camera, ink, marks } = plot;
  if (marks.item >= 0) {
    ring(pen, plot.onScreen(marks.item), plot.size / 2 + 3.5);
    stroke(pen, rgb(ink.paper), 4);
    stroke(pen, rgb(ink.text), 1.75);
  }
  if (marks.probe) {
    ring(pen, camera.toScreen(...marks.probe), 7);
    stroke(pen, rgb(ink.text, 0.6), 1.25, [2, 3]);
  }
  if (marks.lasso) {
    trace(pen, camera, marks.lasso);
    pen.closePath();
    pen.fillStyle = rgb(ink.accent, 0.1);
    pen.fill("evenodd");
    stroke(pen, rgb(ink.accent), 1.5, [5, 4]);
  }
}
