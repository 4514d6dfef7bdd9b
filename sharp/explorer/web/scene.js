// Where the items are drawn. They glide to each frame's places, so motion is smooth at any rate.
// An item that isn't there at this time has NaN for its place.

import { clamp } from "./dom.js";

const GLIDE_MS = [40, 160];
const ARRIVED = 2e-4;
const SWAY = { milliseconds: 4200, cycles: 3 };

export class Scene {
  /** How a plot of three dimensions is turned. */
  yaw = 0.6;
  pitch = 0.35;
  #arrival = -Infinity;
  #sway = null;

  constructor({ count, dims }) {
    Object.assign(this, { count, dims });
    this.places = new Float32Array(2 * count).fill(NaN);
    this.order = shuffled(count);
  }

  /** The view is to hold the `corners` of the outlines too. */
  aim(positions, clusters, corners) {
    const [now, opening] = [performance.now(), !this.goals];
    this.glide = clamp((now - this.#arrival) / 2, ...GLIDE_MS);
    this.#arrival = now;
    Object.assign(this, { positions, clusters, corners });
    this.#flatten();
    if (!opening) return;
    for (let index = 0; index < this.places.length; index++) {
      this.places[index] = this.goalGroups[clusters.values[index >> 1]]?.centre[index & 1] ?? NaN;
    }
  }

  turn(yaw, pitch) {
    this.yaw += yaw;
    this.pitch = clamp(this.pitch + pitch, -Math.PI / 2, Math.PI / 2);
    this.#flatten();
    this.places.set(this.goals);
  }

  /** Rocks the items along these shifts for a moment. */
  sway(shifts, size) {
    this.#sway = shifts && { shifts, size, start: performance.now() };
  }

  /** Goes this share of the way to the goals. Returns whether there is more to go. */
  advance(share) {
    const { places, goals } = this;
    const age = this.#sway ? (performance.now() - this.#sway.start) / SWAY.milliseconds : 1;
    const swing =
      age < 1 && share < 1 ? this.#sway.size * Math.sin(2 * Math.PI * SWAY.cycles * age) : 0;
    let furthest = 0;
    for (let index = 0; index < places.length; index++) {
      const gap = goals[index] + (swing && swing * this.#sway.shifts[index]) - places[index];
      places[index] = Number.isNaN(gap) ? goals[index] : places[index] + share * gap;
      if (Math.abs(gap) > furthest) furthest = Math.abs(gap);
    }
    const moving = swing !== 0 || furthest * (1 - share) > ARRIVED;
    if (!moving) places.set(goals);
    this.groups = groupsOf(places, this.clusters);
    return moving;
  }

  place(item) {
    return [this.places[2 * item], this.places[2 * item + 1]];
  }

  has(item) {
    return !Number.isNaN(this.goals[2 * item]);
  }

  /** The nearest item within this distance, or -1. */
  nearest([x, y], reach) {
    let [found, least] = [-1, reach * reach];
    for (let item = 0; item < this.count; item++) {
      const distance = (this.places[2 * item] - x) ** 2 + (this.places[2 * item + 1] - y) ** 2;
      if (distance < least) [found, least] = [item, distance];
    }
    return found;
  }

  /** The middle of the items that a mask holds. */
  centreOf(mask) {
    return groupsOf(this.goals, { values: mask, classes: [0, 1] })[1]?.centre;
  }

  #flatten() {
    this.goals = this.dims === 2 ? this.positions : new Float32Array(2 * this.count);
    if (this.dims === 1) this.positions.forEach((x, item) => (this.goals[2 * item] = x));
    this.bounds = this.dims === 3 ? this.#project() : boundsOf(this.goals, boundsOf(this.corners));
    this.goalGroups = groupsOf(this.goals, this.clusters);
    this.present = this.goalGroups.reduce((sum, group) => sum + (group?.size ?? 0), 0);
  }

  /** Far items are drawn first. The bounds hold at any angle, so that turning doesn't zoom. */
  #project() {
    const depths = new Float32Array(this.count);
    const [cosYaw, sinYaw, cosPitch, sinPitch] = [this.yaw, this.pitch].flatMap((a) => [
      Math.cos(a),
      Math.sin(a),
    ]);
    let radius = 0;
    for (let item = 0; item < this.count; item++) {
      const [x, y, z] = this.positions.subarray(3 * item, 3 * item + 3);
      const away = sinYaw * x + cosYaw * y;
      this.goals[2 * item] = cosYaw * x - sinYaw * y;
      this.goals[2 * item + 1] = cosPitch * z + sinPitch * away;
      depths[item] = cosPitch * away - sinPitch * z;
      radius = Math.max(radius, Math.hypot(x, y, z));
    }
    this.order = this.order.slice().sort((a, b) => depths[b] - depths[a]);
    return [-radius, -radius, radius, radius];
  }
}

/** Whether the point is in the polygon, whose corners are x, y, x, y and so on. */
export function encloses(corners, x, y) {
  let inside = false;
  for (let a = 0, b = corners.length - 2; a < corners.length; b = a, a += 2) {
    if (corners[a + 1] > y === corners[b + 1] > y) continue;
    const share = (y - corners[a + 1]) / (corners[b + 1] - corners[a + 1]);
    if (x < corners[a] + share * (corners[b] - corners[a])) inside = !inside;
  }
  return inside;
}

export function boundsOf(places, bounds = [Infinity, Infinity, -Infinity, -Infinity]) {
  for (let index = 0; index < places.length; index++) {
    const axis = index & 1;
    if (places[index] < bounds[axis]) bounds[axis] = places[index];
    if (places[index] > bounds[axis + 2]) bounds[axis + 2] = places[index];
  }
  return bounds;
}

/** Each class's size and centre, or null for one with no items. */
function groupsOf(places, { values, classes }) {
  const sums = new Float64Array(3 * classes.length);
  for (let item = 0; item < values.length; item++) {
    if (values[item] < 0 || Number.isNaN(places[2 * item])) continue;
    sums[3 * values[item]] += places[2 * item];
    sums[3 * values[item] + 1] += places[2 * item + 1];
    sums[3 * values[item] + 2] += 1;
  }
  return classes.map((_, code) => {
    const [x, y, size] = sums.subarray(3 * code, 3 * code + 3);
    return size ? { code, size, centre: [x / size, y / size] } : null;
  });
}

/** Always the same order, in which no class is painted over another. */
function shuffled(count) {
  const order = Uint32Array.from({ length: count }, (_, index) => index);
  for (let index = count - 1, seed = 1; index > 0; index--) {
    seed = (seed * 48271) % 2147483647;
    const other = seed % (index + 1);
    [order[index], order[other]] = [order[other], order[index]];
  }
  return order;
}
