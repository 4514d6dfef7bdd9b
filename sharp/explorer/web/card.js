// The card beside the pointer: the row under it or, over empty space, the inverse projection.

import { clamp, count, fill, h, number, picture } from "./dom.js";

const ASKING_MS = 50;
const GAP = 18;

export class Card {
  element = h(".card", { role: "tooltip", "aria-live": "polite", hidden: true });
  #timer = 0;
  #described = [];

  constructor(store, plot) {
    Object.assign(this, { store, plot });
    store.on("row", ({ row }) => row.item === plot.marks.item && this.#show(row.card));
    // An open card follows what it describes.
    store.on("context, clusters, frame", ({ context }) => {
      const { item, probe } = plot.marks;
      const [before, now] = [this.#described, (this.#described = [context, store.state.clusters])];
      if (probe) this.showPlace(probe);
      else if (item >= 0 && now.some((each, index) => each !== before[index]))
        store.send({ do: "row", item });
    });
    store.on("link", ({ link }) => link.lost && this.hide());
    store.on("inverse", ({ inverse }) => {
      if (plot.marks.probe)
        this.#show({ ...inverse.card, title: "A typical row here", guess: true });
    });
  }

  showItem(item) {
    const { marks } = this.plot;
    const isNew = marks.item !== item;
    this.#mark({ item }, this.plot.onScreen(item));
    if (isNew) this.store.send({ do: "row", item });
  }

  showPlace(at) {
    const { marks, camera } = this.plot;
    if (!marks.probe) this.element.hidden = true;
    this.#mark({ probe: at }, camera.toScreen(...at));
    this.#timer ||= setTimeout(() => {
      this.#timer = 0;
      if (marks.probe) this.store.send({ do: "invert", at: marks.probe });
    }, ASKING_MS);
  }

  hide() {
    if (this.plot.marks.probe || this.plot.marks.item >= 0) this.#mark({}, [0, 0]);
    this.element.hidden = true;
  }

  #mark({ item, probe }, anchor) {
    Object.assign(this.plot.marks, { item, probe });
    this.anchor = anchor;
    this.#place();
    this.plot.redraw();
  }

  #show(card) {
    this.element.hidden = !card;
    if (!card) return;
    const shown = (value) => (typeof value === "number" ? number(value, 4) : value || "missing");
    const line = ([name, value, score]) =>
      h(
        "div",
        {},
        h("dt", {}, name),
        h("dd", {}, h("span", {}, shown(value)), score != null && bar(score)),
      );
    const list = (lines) => lines?.length > 0 && h("dl", {}, lines.map(line));
    const others = card.guess ? 0 : this.plot.stacks.around(this.plot.marks.item).length - 1;
    this.element.classList.toggle("guess", Boolean(card.guess));
    fill(
      this.element,
      h("h3", {}, card.title),
      others > 0 && h("p.hint", {}, `${count(others, "other row")} at this very place`),
      card.image && picture(card.image, this.store.state.about.imageShape, card.title),
      list(card.facts),
      list(card.features),
      card.more > 0 && h("p.hint", {}, `and ${count(card.more)} more`),
    );
    // It can't be scrolled, so a long one gets a line for each entry, and then more columns.
    const { style, classList } = this.element;
    const columns = () =>
      Math.ceil(this.element.offsetHeight / (this.plot.camera.height - 2 * GAP));
    style.setProperty("--columns", 1);
    classList.remove("long");
    classList.toggle("long", columns() > 1);
    style.setProperty("--columns", columns());
    this.#place();
  }

  #place() {
    const [{ width, height }, [left, top]] = [this.plot.camera, this.anchor];
    const { offsetWidth, offsetHeight, style } = this.element;
    const x = left + GAP + offsetWidth > width ? left - GAP - offsetWidth : left + GAP;
    style.translate = `${Math.max(x, 4)}px ${Math.max(Math.min(top + GAP, height - offsetHeight - 4), 4)}px`;
  }
}

/** How far the value is from the feature's mean, up to three standard deviations. */
function bar(score) {
  const share = clamp(score / 3, -1, 1) * 50;
  return h("i.deviation", {
    style: { "--from": `${50 + Math.min(share, 0)}%`, "--to": `${50 + Math.max(share, 0)}%` },
  });
}
