// A slider for a value that the session holds.

import { h, number } from "./dom.js";
import { uniqueName } from "./store.js";

/** Inputs this close together are one gesture, during which the slider ignores the session. */
const GESTURE_MS = 700;

const LINEAR = { steps: 100, toValue: (share) => share, toShare: (value) => value };

/** Whole numbers, evenly spread. */
export function counting(low, high) {
  const steps = Math.max(high - low, 1);
  return {
    steps,
    toValue: (share) => Math.round(low + share * steps),
    toShare: (value) => (value - low) / steps,
  };
}

/** Just these values, in rising order. */
export function among(values) {
  const steps = values.length - 1;
  const toShare = (value) =>
    Math.max(
      values.findLastIndex((each) => each <= value),
      0,
    ) / steps;
  return { steps, toValue: (share) => values[Math.round(share * steps)], toShare };
}

export class Slider {
  #touched = -Infinity;
  #held = false;
  #earlier;

  /** `read` gives the session's value, and `command` asks for another. A double click asks for `usual`. */
  constructor(store, { label, scale = LINEAR, format = number, read, command, usual }) {
    Object.assign(this, { store, scale, format, read, command });
    this.output = h("span.value", { "aria-hidden": "true" });
    this.input = h("input", {
      type: "range",
      max: scale.steps,
      "aria-label": label,
      oninput: () => {
        const isNew = !this.#held && performance.now() - this.#touched > GESTURE_MS;
        if (isNew) this.gesture = uniqueName();
        this.#ask(scale.toValue(this.input.value / scale.steps));
      },
      // Both clicks of a double one, and what it asks for, are one gesture.
      onmousedown: ({ detail }) => detail > 1 && (this.gesture = this.#earlier),
      ondblclick: () => usual !== undefined && this.#ask(usual),
      onpointerdown: () => {
        [this.#held, this.#earlier, this.gesture] = [true, this.gesture, uniqueName()];
        const release = () => ((this.#held = false), this.sync());
        for (const ending of ["pointerup", "pointercancel"])
          addEventListener(ending, release, { once: true });
      },
    });
    this.sync();
  }

  #ask(value) {
    this.#touched = performance.now();
    this.#show(value);
    this.store.send({ ...this.command(value), gesture: this.gesture });
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.sync(), GESTURE_MS + 20);
  }

  sync() {
    const { state } = this.store;
    const busy =
      this.#held ||
      performance.now() - this.#touched < GESTURE_MS ||
      state.status?.task === "Updating";
    if (!busy || this.shown === undefined) this.#show(this.read(state));
  }

  #show(value) {
    if (value === this.shown) return;
    this.shown = value;
    const share = this.scale.toShare(value);
    this.input.value = Math.round(share * this.scale.steps);
    this.input.style.setProperty("--share", `${100 * share}%`);
    this.input.setAttribute("aria-valuetext", (this.output.textContent = this.format(value)));
  }
}

/** With its name and value above it. */
export function labelledSlider(store, { hint, ...settings }) {
  const slider = new Slider(store, settings);
  store.on("context, task", () => slider.sync());
  return h(
    "label.field",
    { title: hint },
    h("span", {}, settings.label),
    slider.output,
    slider.input,
  );
}

export function percent(share) {
  return `${Math.round(100 * share)}%`;
}
