// Rows that lie on one spot. Each such stack is drawn as a pie of its colours, with its number.

import { rgb } from "./colours.js";
import { count } from "./dom.js";
import { ring } from "./pen.js";

/** Places are the same if they are within one part in this many of the plot's radius. */
const FINENESS = 1e5;
const MAX_STACKS = 2000;
/** From this radius on, the number fits inside. Smaller stacks have it beside them. */
const ROOMY = 10;
/** As in the figure, a stack gets its number if it is this share of all rows. */
const NUMBERED = 0.004;
/** The share of a turn that even one row among thousands gets. */
const THINNEST = 0.03;

export class Stacks {
  #groups = [];
  #drawn = [];
  #wedges = new WeakMap();

  /** `positions` has `dims` numbers for each item. */
  find(positions, dims) {
    const [firsts, groups] = [new Map(), new Map()];
    for (let item = 0; item < positions.length / dims; item++) {
      let key = 0;
      for (let axis = 0; axis < dims; axis++)
        key = key * 10 * Math.PI * FINENESS + Math.round(positions[dims * item + axis] * FINENESS);
      if (Number.isNaN(key)) continue;
      if (!firsts.has(key)) firsts.set(key, item);
      else if (groups.has(key)) groups.get(key).push(item);
      else groups.set(key, [firsts.get(key), item]);
    }
    this.#groups = [...groups.values()].sort((a, b) => b.length - a.length).slice(0, MAX_STACKS);
  }

  /** The items that share this one's place, itself among them. */
  around(item) {
    return this.#groups.find((items) => items.includes(item)) ?? [item];
  }

  /** An item of the stack at this point of the screen, if any. */
  itemAt([x, y]) {
    return this.#drawn.findLast(({ at, radius }) => Math.hypot(at[0] - x, at[1] - y) < radius)
      ?.items[0];
  }

  /** Those that no name may cover, as they were last drawn. */
  get prominent() {
    return this.#drawn.filter(({ isNumbered }) => isNumbered);
  }

  draw(pen, plot) {
    const { ink, size, tints } = plot;
    if (!this.#wedges.has(tints)) this.#wedges.set(tints, new WeakMap());
    const wedges = this.#wedges.get(tints);
    Object.assign(pen, {
      font: "600 10px Inter, system-ui, sans-serif",
      textAlign: "center",
      textBaseline: "middle",
    });
    this.#drawn = this.#groups.map((items) => {
      const radius = Math.min(
        (size / 2) * Math.sqrt(items.length),
        6 + 5 * Math.log10(items.length),
      );
      const [at, isRoomy] = [plot.onScreen(items[0]), radius >= ROOMY];
      if (!wedges.has(items)) wedges.set(items, wedgesOf(items, tints));
      ring(pen, at, radius);
      pen.fillStyle = rgb(ink.paper);
      pen.fill();
      drawPie(pen, at, radius, wedges.get(items));
      const isNumbered = isRoomy || items.length >= NUMBERED * plot.scene.present;
      if (isNumbered)
        letter(pen, ink, count(items.length), isRoomy ? at : [at[0] + radius + 4, at[1] - radius]);
      return { items, at, radius, isNumbered };
    });
  }
}

/** Each colour among the items, with its share of a turn. */
function wedgesOf(items, tints) {
  const [words, sizes] = [new Uint32Array(tints.buffer), new Map()];
  for (const item of items) sizes.set(words[item], (sizes.get(words[item]) ?? 0) + 1);
  const shares = [...sizes]
    .sort()
    .map(([word, size]) => [word, Math.max(size / items.length, THINNEST)]);
  const total = shares.reduce((sum, [, share]) => sum + share, 0);
  return shares.map(([word, share]) => {
    const [red, green, blue, alpha] = new Uint8Array(Uint32Array.of(word).buffer);
    return [rgb([red, green, blue], alpha / 255), share / total];
  });
}

function drawPie(pen, at, radius, wedges) {
  let angle = -Math.PI / 2;
  for (const [colour, share] of wedges) {
    pen.beginPath();
    pen.moveTo(...at);
    pen.arc(...at, radius, angle, (angle += 2 * Math.PI * share));
    pen.fillStyle = colour;
    pen.fill();
  }
}

/** Text with a rim of paper, so that it can be read over dots. */
function letter(pen, ink, text, [left, top]) {
  Object.assign(pen, { strokeStyle: rgb(ink.paper), fillStyle: rgb(ink.text), lineWidth: 4 });
  pen.setLineDash([]);
  pen.strokeText(text, left, top);
  pen.fillText(text, left, top);
}
