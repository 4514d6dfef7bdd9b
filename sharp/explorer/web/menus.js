// A menu of all that has a value for each row: measures, columns, features and genes.

import { h } from "./dom.js";

/** It lists this many features or genes. Any other joins it once the plot is coloured by it. */
const LISTED = 1000;

/** `choose` gets `{ by, index }`, or null for the `blank` choice. Returns the menu and its setter. */
export function pickMenu(store, label, { measures, blank }, choose) {
  const { columns, features = [], genes = [] } = store.state.about;
  const option = ({ by, index = 0 }, name) => h("option", { value: `${by} ${index}` }, name);
  const group = (title, by, names) =>
    names.length > 0 &&
    h(
      "optgroup",
      { label: title },
      names.slice(0, LISTED).map((name, index) => option({ by, index }, name)),
    );
  const onchange = () => {
    const [by, index] = select.value.split(" ");
    choose(by ? { by, index: Number(index) } : null);
  };
  const select = h(
    "select",
    { "aria-label": label, onchange },
    blank && h("option", { value: "" }, blank),
    measures.map((by) => option({ by }, by === "label" ? store.state.about.label : by)),
    group("Columns", "column", columns),
    group("Features", "feature", features),
    group("Genes", "gene", genes),
  );
  store.on("colour", ({ colour: { by, index, name } }) => {
    if (index >= LISTED && !select.querySelector(`[value="${by} ${index}"]`))
      select.append(option({ by, index }, name));
  });
  return [select, (pick) => (select.value = pick ? `${pick.by} ${pick.index}` : "")];
}

/** Calls the listener when the value that `read` gives has changed, or a change was refused. */
export function follow(store, topic, read, listener) {
  let shown = [];
  store.on(`${topic}, fault`, (state) => {
    const now = [JSON.stringify(read(state)), state.fault];
    if (now.some((each, index) => each !== shown[index])) listener(read(state));
    shown = now;
  });
}

export function labelled(caption, control) {
  return h("label.choice", {}, h("span", {}, caption), control);
}
