// What the colours mean, and the choice of it.

import { Colours, rgb } from "./colours.js";
import { breakable, count, fill, h, iconButton, number, section, write } from "./dom.js";
import { follow, pickMenu } from "./menus.js";
import { nameField } from "./renaming.js";

const MAX_ENTRIES = 1000;
const SUGGESTED_GENES = 50;

export function legendPanel(store) {
  const [key, note] = [h(".key"), h("p.hint")];
  let drawn = null;
  store.on("colour, look, clusters", (state) => {
    const { colour, look, clusters } = state;
    const colours = new Colours(state);
    const isOnView = (item) => clusters.values[item] >= 0;
    const sizes = colour.classes && tally(colour, isOnView);
    const range = !sizes && rangeOf(colour, isOnView);
    // Rebuilt only when it differs, or a button would lose the focus with every frame.
    const content = JSON.stringify([{ ...colour, values: null }, sizes, range, look.dark]);
    if (drawn === (drawn = content)) return;
    fill(key, sizes ? classKey(store, sizes, colours) : rampKey(colour, range, colours));
    // An entry that is taken away never hears that the pointer has left it.
    store.set("highlight", { code: null });
  });
  store.on("clusters, marks, look", ({ clusters: { caption }, marks: { meanings }, look }) => {
    // Sentences come and go with the motion, and the panels below mustn't jump each time.
    note.style.minHeight = `${note.offsetHeight}px`;
    write(note, [...caption, ...(look.marks ? meanings : [])].join(" "));
  });
  const toggle = (name, label) => {
    const input = h("input", {
      type: "checkbox",
      checked: store.state.look[name],
      onchange: () => store.set("look", { [name]: input.checked }),
    });
    return h("label.check", {}, h("span", {}, label), input);
  };
  const { dims, imageShape, genes } = store.state.about;
  const toggles = h(
    ".options",
    {},
    toggle("names", "Names"),
    dims === 2 && toggle("outlines", "Outlines"),
    toggle("marks", "Marks"),
    imageShape && toggle("images", "Images"),
  );
  return section(
    "Colour",
    null,
    menu(store),
    genes?.length > 0 && geneField(store),
    key,
    toggles,
    note,
  );
}

/** The number of items in each class, and last of those in none. */
export function tally({ values, classes }, test) {
  const sizes = new Array(classes.length + 1).fill(0);
  values.forEach((code, item) => test(item) && sizes[code < 0 ? classes.length : code]++);
  return sizes;
}

function menu(store) {
  const { live, label } = store.state.about;
  const measures = live
    ? [label && "label", "cluster", "confidence", "movement"].filter(Boolean)
    : [];
  const choose = (pick) => store.send({ do: "colour", ...pick });
  const [select, show] = pickMenu(store, "Colour by", { measures }, choose);
  follow(
    store,
    "colour",
    ({ colour: { by, index } }) => ({ by: live ? by : "column", index }),
    show,
  );
  return select;
}

/** There may be far more genes than a menu can list. */
function geneField(store) {
  const { genes } = store.state.about;
  const [lowered, suggestions] = [
    genes.map((name) => name.toLowerCase()),
    h("datalist", { id: "genes" }),
  ];
  const typed = () => field.value.trim().toLowerCase();
  const oninput = () => {
    const alike = genes.filter((_, index) => lowered[index].startsWith(typed()));
    fill(
      suggestions,
      alike.slice(0, SUGGESTED_GENES).map((value) => h("option", { value })),
    );
  };
  const onchange = () => {
    const index = genes.includes(field.value)
      ? genes.indexOf(field.value)
      : lowered.indexOf(typed());
    if (index >= 0) store.send({ do: "colour", by: "gene", index });
    else if (typed()) store.set("fault", { message: `There is no gene ${field.value}.` });
  };
  const prompt = {
    placeholder: `Any of ${count(genes.length, "gene")}`,
    "aria-label": "Colour by gene",
  };
  const field = h("input", { type: "search", list: "genes", ...prompt, oninput, onchange });
  return [field, suggestions];
}

function classKey(store, sizes, colours) {
  const { classes, by } = store.state.colour;
  const canRename = store.state.about.live && ["label", "cluster"].includes(by);
  const entries = sizes.slice(0, MAX_ENTRIES + 1).map((size, place) => {
    const [code, name] = place < classes.length ? [place, classes[place]] : [-1, "missing"];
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
    const entry = h(
      "button.class",
      { title: `Select ${name}`, ...events },
      swatch,
      h("span", {}, breakable(name)),
      h("span.value", {}, count(size)),
    );
    const rename = () =>
      fill(
        row,
        nameField(store, code, () => fill(row, entry, pencil)),
      );
    const pencil = canRename && code >= 0 && iconButton("pencil", `Rename ${name}`, rename);
    const row = h("div", {}, entry, pencil);
    return size > 0 && row;
  });
  return h(classes.every((name) => name.length <= 3) ? ".classes.short" : ".classes", {}, entries);
}

/** The values that lie past each end of the ramp, and so share its colour; and the missing ones. */
function rangeOf({ values, span: [low, high] }, isOnView) {
  let [least, most, missing] = [low, high, 0];
  values.forEach((value, item) => {
    if (value < least) least = value;
    if (value > most) most = value;
    if (Number.isNaN(value) && isOnView(item)) missing++;
  });
  return { least, most, missing };
}

function rampKey({ span: [low, high] }, { least, most, missing }, colours) {
  const background = `linear-gradient(to right, ${colours.ramp.map((colour) => rgb(colour))})`;
  const shown = (value) => number(value, number(low) === number(high) ? 6 : 3);
  const ends = [(least < low ? "≤ " : "") + shown(low), (most > high ? "≥ " : "") + shown(high)];
  const swatch = h("i.swatch", { style: { background: rgb(colours.none) } });
  return [
    h(".ramp", { style: { background } }),
    h(
      ".ends",
      {},
      ends.map((end) => h("span.value", {}, end)),
    ),
    (least < low || most > high) &&
      h(
        "p.hint",
        {},
        `Values reach ${[least < low && shown(least), most > high && shown(most)].filter(Boolean).join(" and ")}.`,
      ),
    missing > 0 && h("p.hint", {}, swatch, ` missing in ${count(missing, "row")}`),
  ];
}
