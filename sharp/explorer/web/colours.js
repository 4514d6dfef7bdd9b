// Each item's colour: the figure's colours, adapted where a dark page would swallow them.

import { clamp } from "./dom.js";

const LEAST_BRIGHTNESS = 105;
/** The share of the ramp that is left out on a dark page. */
const DARKEST = 0.16;
const FADED = 52;

export class Colours {
  constructor({ about: { ramp, none }, look: { dark }, colour, clusters }) {
    /** Whether a class's colour is that of its cluster. */
    this.byCluster = ["label", "cluster"].includes(colour.by);
    this.none = dark ? [92, 98, 110] : parsed(none);
    const adapted = (hex) =>
      hex === none ? this.none : dark ? brightened(parsed(hex)) : parsed(hex);
    this.clusters = clusters.colours.map(adapted);
    this.palette = colour.colours?.map(adapted) ?? this.clusters;
    this.ramp = ramp.slice(dark ? DARKEST * ramp.length : 0).map(parsed);
  }

  /** Of the colouring's classes or, if it has none, of the clusters. */
  ofClass(code) {
    return this.palette[code] ?? this.none;
  }

  ofNumber(value, [low, high]) {
    if (Number.isNaN(value)) return this.none;
    const share = high > low ? clamp((value - low) / (high - low), 0, 1) : 0.5;
    return this.ramp[Math.min(Math.floor(share * this.ramp.length), this.ramp.length - 1)];
  }

  of({ classes, values, span }, item) {
    return classes ? this.ofClass(values[item]) : this.ofNumber(values[item], span);
  }

  /** RGBA for every item. Those outside a `focus` fade. */
  ofItems(column, focus) {
    const bytes = new Uint8Array(4 * column.values.length);
    for (let item = 0; item < column.values.length; item++) {
      const colour = this.of(column, item);
      for (let part = 0; part < 3; part++) bytes[4 * item + part] = colour[part];
      bytes[4 * item + 3] = !focus || focus(item) ? 255 : FADED;
    }
    return bytes;
  }
}

export function rgb(colour, alpha = 1) {
  return `rgb(${colour.join(" ")} / ${alpha})`;
}

function parsed(hex) {
  return [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));
}

/** Scaled up first, which keeps the hue vivid, and mixed with white only if that falls short. */
function brightened(colour) {
  const brightness = ([red, green, blue]) => 0.299 * red + 0.587 * green + 0.114 * blue;
  const factor = clamp(
    LEAST_BRIGHTNESS / brightness(colour),
    1,
    Math.max(235 / Math.max(...colour), 1),
  );
  const scaled = colour.map((part) => part * factor);
  const white = Math.max((LEAST_BRIGHTNESS - brightness(scaled)) / (255 - brightness(scaled)), 0);
  return scaled.map((part) => Math.round(part + white * (255 - part)));
}
