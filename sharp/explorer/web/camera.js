// Which part of the plot is on view. It keeps the whole plot in view until the user moves it.

import { clamp } from "./dom.js";

const MARGIN = 0.045;
const TOOLBAR = 44;
const ZOOMS = [0.2, 2000];

export class Camera {
  x = 0;
  y = 0;
  scale = 0;
  width = 1;
  height = 1;
  following = true;
  /** The scale at which the whole plot fits. */
  fitting = 1;

  get zoom() {
    return this.scale / this.fitting;
  }

  toScreen(x, y) {
    return [
      this.width / 2 + (x - this.x) * this.scale,
      this.height / 2 - (y - this.y) * this.scale,
    ];
  }

  toPlot(left, top) {
    return [
      this.x + (left - this.width / 2) / this.scale,
      this.y - (top - this.height / 2) / this.scale,
    ];
  }

  pan(right, down) {
    this.following = false;
    this.x -= right / this.scale;
    this.y += down / this.scale;
  }

  zoomBy(factor, left = this.width / 2, top = this.height / 2) {
    const anchor = this.toPlot(left, top);
    this.scale = this.fitting * clamp(this.zoom * factor, ...ZOOMS);
    const moved = this.toScreen(...anchor);
    this.pan(left - moved[0], top - moved[1]);
  }

  /** Goes this share of the way to fitting the bounds. Returns whether there is more to go. */
  follow([left, bottom, right, top], share) {
    const room = [this.width, this.height - TOOLBAR].map((side) =>
      Math.max(side * (1 - 2 * MARGIN), 1),
    );
    this.fitting = Math.min(
      room[0] / Math.max(right - left, 0.1),
      room[1] / Math.max(top - bottom, 0.1),
    );
    if (!this.following) return false;
    const goal = {
      x: (left + right) / 2,
      y: (bottom + top) / 2 + TOOLBAR / 2 / this.fitting,
      scale: this.fitting,
    };
    const pixels =
      Math.hypot(goal.x - this.x, goal.y - this.y) * goal.scale + Math.abs(goal.scale - this.scale);
    const arriving = pixels < 0.5 || !this.scale;
    for (const name in goal) this[name] += (goal[name] - this[name]) * (arriving ? 1 : share);
    return !arriving;
  }
}
