// For images: the plot tiled with the rows themselves, one for each cell of a grid.

import { h } from "./dom.js";
import { paintDots } from "./dots.js";

const TILE = 21;
const GAP = 1;
const DOT = 3;
/** The session's `commands.MAX_THUMBNAILS`. */
const ASKED_AT_ONCE = 1000;
const KEPT = 20_000;

export class Mosaic {
  #pixels = new Map();
  #tiles = new Map();
  #asking = false;

  constructor(store, plot) {
    Object.assign(this, { store, plot });
    store.on("thumbnails", ({ thumbnails: { items, shape, pixels } }) => {
      const size = pixels.length / items.length;
      if (this.#pixels.size > KEPT) this.#forget();
      items.forEach((item, index) =>
        this.#pixels.set(item, pixels.subarray(index * size, (index + 1) * size)),
      );
      [this.shape, this.#asking] = [shape, false];
      plot.redraw();
    });
    store.on("link", () => (this.#asking = false));
    store.on(
      "context",
      ({ context: { time } }) => this.time !== (this.time = time) && this.#forget(),
    );
  }

  draw(pen) {
    const missing = [];
    const { camera, scene, tints } = this.plot;
    for (const { item, left, top, distance } of this.#cells()) {
      // A tile for a row at a cell's very edge would fray the shape.
      const isCentral = distance < TILE / 2;
      if (isCentral && !this.#pixels.has(item)) missing.push(item);
      if (!isCentral || !this.#pixels.has(item)) {
        pen.globalAlpha = 1;
        paintDots(pen, scene.places, tints, [item], camera, DOT);
        continue;
      }
      const tint = tints.subarray(4 * item, 4 * item + 4);
      pen.globalAlpha = tint[3] / 255;
      pen.drawImage(this.#tile(item, tint), left, top, TILE - GAP, TILE - GAP);
    }
    pen.globalAlpha = 1;
    if (this.#asking || !missing.length) return;
    this.#asking = true;
    this.store.send({ do: "thumbnails", items: missing.slice(0, ASKED_AT_ONCE) });
  }

  /** Each cell shows the row nearest its middle. The grid moves with the plot. */
  #cells() {
    const { camera, order } = this.plot;
    const [cells, origin] = [new Map(), camera.toScreen(0, 0).map(Math.round)];
    for (const item of order) {
      const [x, y] = this.plot.onScreen(item);
      if (x < -TILE || y < -TILE || x > camera.width + TILE || y > camera.height + TILE) continue;
      const [left, top] = [x, y].map(
        (each, axis) => origin[axis] + TILE * Math.floor((each - origin[axis]) / TILE),
      );
      const [key, distance] = [
        left + 1e5 * top,
        Math.hypot(left + TILE / 2 - x, top + TILE / 2 - y),
      ];
      if (!(cells.get(key)?.distance < distance)) cells.set(key, { item, left, top, distance });
    }
    return (this.cells = [...cells.values()]);
  }

  /** The item whose tile is at this point of the screen, if any. */
  itemAt([x, y]) {
    return (
      this.cells?.find(
        ({ left, top }) => x >= left && x < left + TILE && y >= top && y < top + TILE,
      )?.item ?? -1
    );
  }

  /** A grey image is drawn in its row's colour. */
  #tile(item, tint) {
    const colour = tint.subarray(0, 3).join();
    if (this.#tiles.get(item)?.colour !== colour) {
      const [[height, width, channels = 1], pixels] = [this.shape, this.#pixels.get(item)];
      const [canvas, image] = [h("canvas", { width, height }), new ImageData(width, height)];
      for (let index = 0; index < width * height; index++) {
        image.data.set(
          channels === 1 ? tint : pixels.subarray(3 * index, 3 * index + 3),
          4 * index,
        );
        image.data[4 * index + 3] = channels === 1 ? pixels[index] : 255;
      }
      canvas.getContext("2d").putImageData(image, 0, 0);
      this.#tiles.set(item, { colour, canvas });
    }
    return this.#tiles.get(item).canvas;
  }

  #forget() {
    this.#pixels.clear();
    this.#tiles.clear();
  }
}
