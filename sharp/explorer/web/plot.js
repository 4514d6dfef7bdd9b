// The scatter plot. It draws only while something changes.

import { Camera } from "./camera.js";
import { Colours } from "./colours.js";
import { clamp, h } from "./dom.js";
import { Dots, paintDots } from "./dots.js";
import { Mosaic } from "./mosaic.js";
import { drawOverlay } from "./overlay.js";
import { Scene } from "./scene.js";
import { Stacks } from "./stacks.js";

const INK = 0.12;
const REACH = 5;
const DIAMETERS = [1.3, 9];
const CAMERA_MS = 160;
/** Without a GPU, more dots than this are drawn once for each frame, with no glide between. */
const SOFTWARE_GLIDES = 20_000;
/** And fewer glide at about 30 frames a second, which leaves time for the projection. */
const SOFTWARE_PAUSE_MS = 25;
/** Among more rows, those on one spot are looked for only once the picture has stopped. */
const STACKS_IN_MOTION = 20_000;
/** In the plot's units: the length of an arrow that is longer than nine in ten. */
const LONG_ARROW = 0.075;

export class Plot {
  camera = new Camera();
  stacks = new Stacks();
  /** Where the name of each cluster was last drawn. */
  tags = [];
  /** What the pointer is doing: the `item` under it, a `probe` of empty space, or a `lasso`. */
  marks = {};
  /** While true, the camera holds still. */
  grabbed = false;
  frames = 0;
  #request = 0;
  #drawn = 0;

  constructor(store) {
    const { about } = store.state;
    this.store = store;
    this.scene = new Scene(about);
    this.canvases = [h("canvas"), h("canvas")];
    const label =
      "Scatter plot. Arrow keys pan, plus and minus zoom, and brackets go through the rows.";
    this.element = h(
      ".plot",
      { tabindex: 0, role: "application", "aria-label": label },
      this.canvases,
    );
    this.dots = new Dots(this.canvases[0], () => this.redraw());
    this.mosaic = new Mosaic(store, this);
    this.resizing = new ResizeObserver(() => this.#resize());
    this.resizing.observe(this.element);

    store.on("frame, clusters", ({ frame, clusters }) => {
      this.scene.aim(frame.positions, clusters, frame.corners);
      let start = 0;
      const cut = (corners) => frame.corners.subarray(start, (start += 2 * corners));
      this.outlines = new Map(frame.outlines.map(([code, corners]) => [code, cut(corners)]));
    });
    let searched = null;
    store.on("frame, status", ({ frame, status }) => {
      const isHurried =
        about.count > STACKS_IN_MOTION && status && !status.settled && !status.paused;
      const positions = isHurried ? [] : frame.positions;
      if (searched !== (searched = positions)) this.stacks.find(positions, about.dims);
      if (positions.length && about.count > STACKS_IN_MOTION) this.redraw();
    });
    store.on("analysis, mode", (state) => this.#showField(state));
    store.on("colour, clusters, selection, look, highlight", (state) => this.#paint(state));
    store.on("frame, trails, context, marks", () => this.redraw());
  }

  onScreen(item) {
    return this.camera.toScreen(...this.scene.place(item));
  }

  fit() {
    this.camera.following = true;
    this.redraw();
  }

  zoomBy(...zoom) {
    this.camera.zoomBy(...zoom);
    this.redraw();
  }

  turn(yaw, pitch) {
    this.scene.turn(yaw, pitch);
    this.#paint(this.store.state);
  }

  redraw() {
    this.#request ||= requestAnimationFrame(() => this.#draw());
  }

  get isTiled() {
    return this.store.state.look.images && !this.field;
  }

  /** The item at this point of the screen, or -1. */
  itemAt(at) {
    if (this.isTiled) return this.mosaic.itemAt(at);
    return (
      this.stacks.itemAt(at) ??
      this.scene.nearest(this.camera.toPlot(...at), (this.size / 2 + REACH) / this.camera.scale)
    );
  }

  get isStill() {
    return !this.#request;
  }

  release() {
    this.resizing.disconnect();
    this.dots.release();
  }

  #paint(state) {
    const { colour, selection, highlight } = state;
    const chosen = selection?.items;
    const lit =
      highlight?.code == null
        ? chosen && ((i) => chosen[i])
        : (i) => colour.values[i] === highlight.code;
    this.colours = new Colours(state);
    this.tints = this.colours.ofItems(colour, lit);
    this.order = this.scene.order.filter((item) => this.scene.has(item));
    if (lit) {
      const [under, over] = [this.order.filter((item) => !lit(item)), this.order.filter(lit)];
      this.order.set(under);
      this.order.set(over, under.length);
    }
    this.ink = null;
    this.redraw();
  }

  #showField({ analysis, mode }) {
    const shifts = analysis?.fields?.[analysis.kind === "modes" ? (mode?.index ?? 0) : 0];
    this.field = null;
    if (shifts) {
      const items = this.scene.order.filter((item) => this.scene.has(item));
      const lengths = Float32Array.from(items, (i) =>
        Math.hypot(shifts[2 * i], shifts[2 * i + 1]),
      ).sort();
      // The floor keeps rounding errors from being blown up into arrows.
      const long = Math.max(lengths[Math.floor(0.9 * lengths.length)], lengths.at(-1) / 10, 1e-6);
      this.field = { shifts, scale: LONG_ARROW / long };
    }
    this.scene.sway(shifts, this.field?.scale);
    this.redraw();
  }

  #resize() {
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!width || !height) return;
    Object.assign(this.camera, { width, height }, this.camera.following && { scale: 0 });
    for (const canvas of this.canvases) {
      canvas.width = Math.round(width * devicePixelRatio);
      canvas.height = Math.round(height * devicePixelRatio);
    }
    cancelAnimationFrame(this.#request);
    this.#drawn = 0;
    this.#draw();
  }

  #draw() {
    const { camera, scene } = this;
    this.#request = 0;
    if (camera.width === 1) return;
    const now = performance.now();
    const elapsed = this.#drawn ? now - this.#drawn : 16;
    if (this.dots.inSoftware && this.#drawn && elapsed < SOFTWARE_PAUSE_MS) return this.redraw();
    const costly = this.dots.inSoftware && scene.present > SOFTWARE_GLIDES;
    const abrupt = costly || matchMedia("(prefers-reduced-motion: reduce)").matches;
    const share = (milliseconds) => (abrupt ? 1 : 1 - Math.exp(-elapsed / milliseconds));
    const gliding = scene.advance(share(scene.glide));
    const following = !this.grabbed && camera.follow(scene.bounds, share(CAMERA_MS));
    this.#drawn = gliding || following ? now : 0;
    if (this.#drawn) this.redraw();

    const fitted = Math.sqrt(
      (INK * Math.min(camera.width, camera.height) ** 2) / Math.max(scene.present, 1),
    );
    this.size = clamp(clamp(fitted, ...DIAMETERS) * camera.zoom ** 0.55, 1, 16);
    this.ink ??= this.#readInk();
    const pen = this.canvases[1].getContext("2d");
    pen.reset();
    pen.scale(pen.canvas.width / camera.width, pen.canvas.height / camera.height);
    const dots = [scene.places, this.tints, this.order, camera, this.size];
    this.canvases[0].hidden = this.isTiled || !this.dots.works;
    if (this.isTiled) this.mosaic.draw(pen);
    else if (this.dots.works) this.dots.draw(...dots);
    else paintDots(pen, ...dots);
    drawOverlay(pen, this, this.store.state);
    this.frames++;
  }

  #readInk() {
    const style = getComputedStyle(this.element);
    const read = (colour) => colour.match(/[\d.]+/g)?.slice(0, 3) ?? [0, 0, 0];
    return {
      text: read(style.color),
      paper: read(style.backgroundColor),
      accent: read(style.caretColor),
    };
  }
}
