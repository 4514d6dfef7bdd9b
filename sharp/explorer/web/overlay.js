// What is drawn over the dots: outlines, names, trails, arrows, and the pointer's marks.

import { rgb } from "./colours.js";

const FONT = "600 12px Inter, system-ui, sans-serif";
const NAME_LETTERS = 22;
const MAX_NAMES = 150;
const ARROW_CELL = 17;
const LONGEST_ARROW = 60;

export function drawOverlay(pen, plot, state) {
  const { about, look, selection, trails } = state;
  Object.assign(pen, { font: FONT, textAlign: "center", textBaseline: "middle", lineJoin: "round", lineCap: "round" });
  if (look.outlines && !plot.isTiled) drawOutlines(pen, plot, state);
  for (const link of about.links ?? []) drawBridge(pen, plot, link);
  if (about.novel) drawRings(pen, plot, about.novel);
  if (trails?.items.length) drawTrails(pen, plot, state);
  if (plot.field) drawArrows(pen, plot);
  const taken = [];
  for (const [item, name] of selection?.names ?? []) {
    const [left, top] = plot.onScreen(item);
    if (plot.scene.has(item)) drawTag(pen, plot, name, [left, top - plot.size / 2 - 15], taken);
  }
  if (look.names && !plot.field && !plot.isTiled) drawNames(pen, plot, state, taken);
  for (const pin of state.context?.pins ?? []) drawPin(pen, plot, pin);
  drawPointer(pen, plot);
}

function trace(pen, camera, corners, [right, up] = [0, 0]) {
  pen.beginPath();
  for (let index = 0; index < corners.length; index += 2) {
    pen.lineTo(...camera.toScreen(corners[index] + right, corners[index + 1] + up));
  }
}

function stroke(pen, colour, width, dashes = []) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.setLineDash(dashes);
  pen.stroke();
}

function ring(pen, [left, top], radius) {
  pen.beginPath();
  pen.arc(left, top, radius, 0, 2 * Math.PI);
}

function drawOutlines(pen, { camera, scene, outlines, colours, ink }, { context }) {
  // Rows leave their shapes as the strength falls, so the edges soon mean nothing.
  const strength = (context?.shape_strength ?? 1) ** 8;
  const alike = colours.byCluster;
  for (const [code, corners] of outlines) {
    const [now, goal] = [scene.groups[code], scene.goalGroups[code]];
    if (!now || !goal) continue;
    trace(pen, camera, corners, [0, 1].map((axis) => now.centre[axis] - goal.centre[axis]));
    pen.closePath();
    const tint = alike ? colours.ofClass(code) : ink.text;
    pen.fillStyle = rgb(tint, (alike ? 0.07 : 0.02) * strength);
    pen.fill();
    stroke(pen, rgb(tint, (alike ? 0.4 : 0.2) * strength), 1);
  }
}

/** From centre to centre, but only between the two shapes. */
function drawBridge(pen, { camera, scene, outlines, ink }, [one, other, strength]) {
  if (!scene.groups[one] || !scene.groups[other]) return;
  pen.save();
  for (const corners of [outlines.get(one), outlines.get(other)].filter(Boolean)) {
    trace(pen, camera, corners);
    pen.closePath();
    pen.rect(0, 0, camera.width, camera.height);
    pen.clip("evenodd");
  }
  trace(pen, camera, [...scene.groups[one].centre, ...scene.groups[other].centre]);
  stroke(pen, rgb(ink.text, 0.2), 3 + 9 * strength);
  pen.restore();
}

function drawRings(pen, plot, items) {
  for (const item of items) {
    ring(pen, plot.onScreen(item), 0.65 * plot.size + 1.5);
    stroke(pen, rgb(plot.ink.text, 0.8), 0.8);
  }
}

function drawNames(pen, plot, { clusters }, taken) {
  const groups = plot.scene.groups.filter((group) => group && group.code !== clusters.noise).sort((a, b) => b.size - a.size);
  for (const { code, centre } of groups.slice(0, MAX_NAMES)) {
    // A found cluster's bare number would pass for a label.
    const name = (clusters.accuracy === null ? "cluster " : "") + clusters.classes[code];
    drawTag(pen, plot, name, plot.camera.toScreen(...centre), taken);
  }
}

/** Unless it would cover one of the boxes that are `taken`. */
function drawTag(pen, { ink }, name, [left, top], taken) {
  const letters = [...name];
  const half = NAME_LETTERS / 2;
  const text = letters.length > NAME_LETTERS ? [...letters.slice(0, half), "…", ...letters.slice(1 - half)].join("") : name;
  const [width, height] = [Math.max(pen.measureText(text).width + 13, 20), 20];
  if (taken.some(([x, y, w]) => 2 * Math.abs(x - left) < w + width && Math.abs(y - top) < height)) return;
  taken.push([left, top, width]);
  pen.beginPath();
  pen.roundRect(left - width / 2, top - height / 2, width, height, height / 2);
  pen.fillStyle = rgb(ink.paper, 0.84);
  pen.fill();
  stroke(pen, rgb(ink.text, 0.16), 1);
  pen.fillStyle = rgb(ink.text);
  pen.fillText(text, left, top + 0.5);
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
    if (left < 0 || top < 0 || left > camera.width || top > camera.height || cells.has(cell)) continue;
    cells.add(cell);
    const [right, up] = field.shifts.subarray(2 * item, 2 * item + 2);
    const length = Math.min(Math.hypot(right, up) * field.scale * camera.fitting, LONGEST_ARROW);
    if (length < 2) continue;
    const angle = Math.atan2(-up, right);
    const along = ([x, y], turn, far) => [x + far * Math.cos(angle + turn), y + far * Math.sin(angle + turn)];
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
