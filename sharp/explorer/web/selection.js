// The selected rows: which classes they are in, and the features that set them apart.

import { Colours, rgb } from "./colours.js";
import { breakable, count, fill, h, number, picture, section, svg } from "./dom.js";
import { findField } from "./find.js";
import { tally } from "./legend.js";
import { percent } from "./slider.js";

const NAMED_CLASSES = 3;
const FEW_ROWS = 6;

export function selectionPanel(store) {
  const { about } = store.state;
  const [summary, details] = [h(".summary", { role: "status" }), h(".traits")];
  const clear = h("button.link", { onclick: () => store.select(() => false) }, "Clear");
  const save = h(
    "button.link",
    { onclick: () => store.send({ do: "export", kind: "selection" }) },
    "Export rows",
  );
  let summarised = null;
  store.on("selection, colour, look", (state) => {
    const { selection, colour, look } = state;
    const now = [selection, colour.classes && colour, look];
    if (summarised?.every((each, index) => each === now[index])) return;
    summarised = now;
    clear.hidden = save.hidden = !selection.items;
    const invitation = about.live ? "to see what sets them apart." : "to count them.";
    fill(
      summary,
      selection.items
        ? composition(state)
        : h(
            "p.hint",
            {},
            "Hold ",
            h("kbd", {}, "Shift"),
            ` and draw around some rows ${invitation}`,
          ),
    );
  });
  store.on("selection", ({ selection: { traits = [], images } }) => {
    const captions = ["Selected", "The rest"];
    const means = images?.map((image, side) =>
      h(
        "figure",
        {},
        picture(image, about.imageShape, `${captions[side]}, on average`),
        h("figcaption", {}, captions[side]),
      ),
    );
    const key = h("p.hint.sides", {}, h("span", {}, "selected"), h("span", {}, "the rest"));
    fill(
      details,
      means && h(".means", {}, means),
      traits.length > 0 && key,
      traits.map((each) => trait(store, each)),
    );
  });
  const panel = section(
    "Selection",
    h("span", {}, about.live && save, clear),
    about.searchable && findField(store),
    summary,
    nameList(store),
    about.live && splitForm(store),
    details,
  );
  // Where all panels share one column, this one may be out of sight. Only that column scrolls.
  // That waits for the result, or the browser would scroll on as the panel grew.
  let isAwaited = false;
  store.on("lassoed", () => (isAwaited = true));
  store.on("selection", ({ selection }) => {
    if (isAwaited && selection.items) panel.closest(".panels").scrollTo({ top: panel.offsetTop });
    isAwaited = false;
  });
  return panel;
}

/** For rows that were found, or are few. A click on a name selects that row alone. */
function nameList(store) {
  const list = h(".found", { role: "group", "aria-label": "Selected rows" });
  store.on("selection", ({ selection: { items, names = [] }, clusters, sent }) => {
    list.hidden = names.length > FEW_ROWS && sent?.command.do !== "find";
    const total = items?.reduce((sum, is, item) => sum + (is && clusters.values[item] >= 0), 0);
    const button = ([own, name]) =>
      h("button", { onclick: () => store.select((item) => item === own) }, name);
    const left = names.length > 0 && total - names.length;
    fill(list, names.map(button), left > 0 && h("span.hint", {}, `and ${count(left)} more`));
  });
  return list;
}

function splitForm(store) {
  const split = () => store.send({ do: "split", name: name.value });
  const name = h("input", {
    type: "text",
    maxlength: 200,
    placeholder: "A name for these",
    "aria-label": "Name of the new class",
    onkeydown: ({ key, isComposing }) => key === "Enter" && !isComposing && split(),
  });
  const form = h(".split", {}, name, h("button.link", { onclick: split }, "Make a class"));
  store.on("selection", ({ selection }) => (form.hidden = !selection.items));
  return form;
}

function composition(state) {
  const {
    selection: { items },
    colour,
    clusters,
  } = state;
  const column = colour.classes ? colour : clusters;
  const colours = new Colours(state);
  const sizes = tally(column, (item) => items[item] && clusters.values[item] >= 0);
  const total = sizes.reduce((sum, size) => sum + size);
  const parts = sizes.map((size, code) => ({
    size,
    code: code < column.classes.length ? code : -1,
  }));
  const largest = parts.filter(({ size }) => size).sort((a, b) => b.size - a.size);
  const named = largest
    .slice(0, NAMED_CLASSES)
    .map(({ size, code }) => `${column.classes[code] ?? "missing"} (${count(size)})`);
  return [
    h("strong", {}, count(total, "row")),
    h(
      ".shares",
      {},
      largest.map(({ size, code }) =>
        h("i", { style: { flex: size, background: rgb(colours.ofClass(code)) } }),
      ),
    ),
    total > 0 &&
      h(
        "p.hint",
        {},
        `${column.name}: ${named.join(", ")}${largest.length > NAMED_CLASSES ? ", …" : ""}`,
      ),
  ];
}

function trait(store, { name, by, feature, isShare, score, inside, outside, counts }) {
  const [mean, canColour] = [isShare ? percent : number, feature !== null];
  const chart = svg(
    "svg",
    { viewBox: `0 0 ${counts[0].length} 1`, preserveAspectRatio: "none", "aria-hidden": true },
    histogram(counts[1], "rest"),
    histogram(counts[0], "own"),
  );
  return h(
    "button.trait",
    {
      title: `Cohen's d is ${number(score, 2)}.${canColour ? " Click to colour by it." : ""}`,
      onclick: () => canColour && store.send({ do: "colour", by, index: feature }),
    },
    h("span.name", {}, breakable(name)),
    h(
      "span.value",
      {},
      h("b", {}, `${score > 0 ? "↑" : "↓"} ${mean(inside)}`),
      ` vs ${mean(outside)}`,
    ),
    chart,
  );
}

function histogram(counts, side) {
  const most = Math.max(...counts);
  const steps = counts.map((size) => `V${1 - size / most}h1`);
  return svg("path", { class: side, d: `M0 1${steps.join("")}V1z` });
}
