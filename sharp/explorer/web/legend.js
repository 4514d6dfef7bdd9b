// What the colours mean, and the choice of it.

import { Colours, rgb } from "./colours.js";
import { count, fill, h, number, section, write } from "./dom.js";

const MAX_ENTRIES = 1000;
/** The menu lists this many features. Any other is reached by its name under Feature weights. */
const MENU_FEATURES = 1000;

export function legendPanel(store) {
  const [key, note] = [h(".key"), h("p.hint")];
  let drawn = null;
  store.on("colour, look, clusters", (state) => {
    const { colour, look, clusters } = state;
    const colours = new Colours(state);
    const sizes = colour.classes && tally(colour, (item) => clusters.values[item] >= 0);
    // Rebuilt only when it differs, or a button would lose the focus with every frame.
    const content = JSON.stringify([colour.name, colour.classes, sizes, colour.span, look.dark]);
    write(note, caption(state));
    if (drawn === (drawn = content)) return;
    fill(key, sizes ? classKey(store, sizes, colours) : rampKey(colour, colours));
    // An entry that is taken away never hears that the pointer has left it.
    store.set("highlight", { code: null });
  });
  const toggle = (name, label) => {
    const input = h("input", {
      type: "checkbox",
      checked: store.state.look[name],
      onchange: () => store.set("look", { [name]: input.checked }),
    });
    return h("label.check", {}, h("span", {}, label), input);
  };
  const { dims, imageShape } = store.state.about;
  const toggles = h(
    ".options",
    {},
    toggle("names", "Names"),
    dims === 2 && toggle("outlines", "Outlines"),
    imageShape && toggle("images", "Images"),
  );
  return section("Colour", null, menu(store), key, note, toggles);
}

function caption({ about, clusters: { accuracy, given } }) {
  const held = `${(100 * accuracy).toFixed(1)}% of held-out rows are predicted right.`;
  const membership =
    accuracy === null
      ? "the clusters that were found."
      : `${given ? "the given" : "predicted"} classes. ${held}`;
  const bridges = about.links?.length > 0 && "Grey bridges join clusters that touch in the data.";
  const rings =
    about.novel?.length > 0 &&
    `Ringed: ${count(about.novel.length, "row")} unlike the training data.`;
  return [`Shapes hold ${membership}`, bridges, rings].filter(Boolean).join(" ");
}

/** The number of items in each class, and last of those in none. */
export function tally({ values, classes }, test) {
  const sizes = new Array(classes.length + 1).fill(0);
  values.forEach((code, item) => test(item) && sizes[code < 0 ? classes.length : code]++);
  return sizes;
}

function menu(store) {
  const { live, label, columns, features = [] } = store.state.about;
  const option = (by, index, name) => h("option", { value: `${by} ${index}` }, name);
  const group = (title, by, names) =>
    names.length > 0 &&
    h(
      "optgroup",
      { label: title },
      names.map((name, index) => option(by, index, name)),
    );
  const measures = live && [
    label && option("label", 0, label),
    ["cluster", "confidence", "movement"].map((by) => option(by, 0, by)),
  ];
  const choose = () => {
    const [by, index] = select.value.split(" ");
    store.send({ do: "colour", by, index: Number(index) });
  };
  const select = h(
    "select",
    { "aria-label": "Colour by", onchange: choose },
    measures,
    group("Columns", "column", columns),
    group("Features", "feature", features.slice(0, MENU_FEATURES)),
  );
  let shown = null;
  store.on("colour, fault", ({ colour, fault }) => {
    const value = `${live ? colour.by : "column"} ${colour.index}`;
    if (shown?.value === value && shown.fault === fault) return;
    shown = { value, fault };
    if (![...select.options].some((each) => each.value === value))
      select.append(option(colour.by, colour.index, colour.name));
    select.value = value;
  });
  return select;
}

function classKey(store, sizes, colours) {
  const { classes } = store.state.colour;
  const entries = sizes.slice(0, MAX_ENTRIES + 1).map((size, place) => {
    const [code, name] = place < classes.length ? [place, classes[place]] : [-1, "none"];
    const light = (lit) => () => store.set("highlight", { code: lit });
    const select = (event) => {
      const { colour, clusters } = store.state;
      store.select(
        (item) => colour.values[item] === code && clusters.values[item] >= 0,
        event.shiftKey || event.ctrlKey || event.metaKey,
      );
      light(null)();
    };
    const swatch = h("i.swatch", { style: { background: rgb(colours.ofClass(code)) } });
    const events = { onclick: select, onpointerenter: light(code), onpointerleave: light(null) };
    return (
      size > 0 &&
      h(
        "button",
        { title: `Select ${name}`, ...events },
        swatch,
        h("span", {}, name),
        h("span.value", {}, count(size)),
      )
    );
  });
  return h(classes.every((name) => name.length <= 6) ? ".classes.short" : ".classes", {}, entries);
}

function rampKey({ span }, colours) {
  const background = `linear-gradient(to right, ${colours.ramp.map((colour) => rgb(colour))})`;
  const digits = number(span[0]) === number(span[1]) ? 6 : 3;
  return [
    h(".ramp", { style: { background } }),
    h(
      ".ends",
      {},
      span.map((end) => h("span.value", {}, number(end, digits))),
    ),
  ];
}
