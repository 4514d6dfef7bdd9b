// The top bar: what is shown, whether it has settled, the transport controls and the exports.

import { count, fill, h, icon, iconButton, relabel, svg, write } from "./dom.js";
import { needsLink } from "./link.js";

const LONG_TASK_MS = 300;
const EXPORTS = [
  ["coordinates", "Coordinates", "CSV"],
  ["labels", "Labels", "CSV"],
  ["png", "Figure", "PNG"],
  ["svg", "Figure", "SVG"],
  ["pdf", "Figure", "PDF"],
  ["page", "Page for viewing", "HTML"],
  ["model", "Model", ".sharp"],
  ["config", "Config", "TOML"],
];
const KEYS = [
  ["Drag a cluster", "Pin it elsewhere", true],
  ["Double click a name", "Rename its cluster", true],
  ["Shift + drag", "Lasso; with Ctrl, add to the selection"],
  ["Wheel, + − 0", "Zoom in, out, to fit"],
  ["V H L", "Move, pan and lasso tools"],
  ["Arrows", "Pan"],
  ["Shift + arrows", "Move and pin the selection", true],
  ["[ ] Enter", "Go through the rows; select one"],
  ["I", "Show what is at the centre"],
  ["Space . Z", "Pause, step, undo", true],
  ["Esc", "Clear the selection"],
];

export function header(store) {
  const { about } = store.state;
  const size = h("span.hint");
  store.on("clusters, about", ({ clusters, about }) => {
    const rows = clusters.values.reduce((sum, code) => sum + (code >= 0), 0);
    const sample =
      about.total > rows ? `${count(rows)} of ${count(about.total, "row")}` : count(rows, "row");
    write(size, about.live ? `${sample} · ${count(about.features.length, "feature")}` : sample);
  });
  const theme = iconButton("theme", "Switch between light and dark", () =>
    store.set("look", { dark: !store.state.look.dark }),
  );
  const title = h(".title", {}, logo(), h("h1", { title: about.title }, about.title), size);
  const extras = h(
    ".group",
    {},
    about.live && needsLink(store, exportMenu(store)),
    help(store),
    theme,
  );
  return h("header.top", {}, title, about.live && transport(store), extras);
}

function logo() {
  const parts = [
    svg("path", { d: "M2 13h9v9H2z", fill: "#3f90da" }),
    svg("path", { d: "m12 1 6 10H6z", fill: "#ffa90e" }),
    svg("circle", { cx: 17.5, cy: 17.5, r: 5, fill: "#d8432a" }),
  ];
  return svg(
    "svg",
    { viewBox: "0 0 24 24", class: "logo", role: "img", "aria-label": "ShaRP" },
    parts,
  );
}

function transport(store) {
  const press = (action) => () => store.send({ do: action });
  const state = h("span.state", { role: "status" });
  const pause = iconButton(
    "pause",
    "Pause",
    () => press(store.state.status.paused ? "resume" : "pause")(),
    "Space",
  );
  const undo = iconButton(
    "undo",
    "Undo",
    () => store.state.context.canUndo && press("undo")(),
    "Z",
  );
  store.on("context", ({ context }) => undo.setAttribute("aria-disabled", !context.canUndo));
  const show = ({ status: { paused, settled, task }, link }) => {
    relabel(pause, ...(paused ? ["play", "Resume"] : ["pause", "Pause"]));
    const word = link?.lost
      ? "Disconnected"
      : (task ?? (paused ? "Paused" : settled ? "Settled" : "Moving"));
    if (state.dataset.state !== word) state.dataset.state = word;
    write(state, word);
  };
  let timer = 0;
  store.on("status, link", ({ status, link }) => {
    clearTimeout(timer);
    // Most tasks are over at once, and naming them would only flicker.
    if (status.task && !link?.lost) timer = setTimeout(show, LONG_TASK_MS, store.state);
    else show(store.state);
  });
  const buttons = [
    pause,
    iconButton("step", "Step", press("step"), "."),
    undo,
    iconButton("reset", "Reset", press("reset")),
  ];
  return h(".group.transport", {}, state, needsLink(store, h(".group", {}, buttons)));
}

function exportMenu(store) {
  for (const kind of ["selection", ...EXPORTS.map(([each]) => each)]) {
    store.on(`file ${kind}`, (state) => download(state[`file ${kind}`]));
  }
  const ask = (kind) => {
    const {
      look: { names, outlines, marks },
      mode,
    } = store.state;
    store.send({ do: "export", kind, names, outlines, marks, mode: mode?.index });
  };
  const choices = EXPORTS.map(([kind, name, format]) =>
    h("button", { onclick: () => ask(kind) }, name, " ", h("span.hint", {}, format)),
  );
  return popover(
    h("button.primary", { "aria-label": "Export" }, icon("download"), h("span", {}, "Export")),
    h(".menu", {}, choices),
  );
}

function download({ name, bytes }) {
  const address = URL.createObjectURL(new Blob([bytes]));
  h("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

function help(store) {
  const [{ live }, notes] = [store.state.about, h("div")];
  store.on("about", ({ about }) =>
    fill(
      notes,
      about.notes.map((note) => h("p", {}, note)),
    ),
  );
  const keys = KEYS.filter(([, , steers]) => live || !steers).map(([key, effect]) => [
    h("dt", {}, key),
    h("dd", {}, effect),
  ]);
  const content = h(".menu.help", {}, notes, h("dl", {}, keys));
  return popover(iconButton("help", "About the data, and keys", null), content);
}

function popover(button, content) {
  const show = (isOpen) => {
    content.hidden = !isOpen;
    button.setAttribute("aria-expanded", isOpen);
  };
  const close = (event) => (event.stopPropagation(), show(false), button.focus());
  const element = h(".popover", {}, button, content);
  content.tabIndex = -1;
  button.addEventListener("click", () => (show(content.hidden), button.focus()));
  content.addEventListener("click", (event) => event.target.closest("button") && close(event));
  element.addEventListener(
    "keydown",
    (event) => event.key === "Escape" && !content.hidden && close(event),
  );
  element.addEventListener(
    "focusout",
    ({ relatedTarget }) => element.contains(relatedTarget) || show(false),
  );
  show(false);
  return element;
}
