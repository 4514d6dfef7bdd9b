// The plot, with all that floats over it.

import { Card } from "./card.js";
import { fill, h, icon, iconButton } from "./dom.js";
import { analysisBanner } from "./dynamics.js";
import { needsLink } from "./link.js";
import { handlePointer } from "./pointer.js";
import { renameOnDoubleClick } from "./renaming.js";
import { timelineBar } from "./timeline.js";

const ZOOM_STEP = 1.4;
const FAULT_MS = 12_000;

export function stage(store, plot, settings) {
  const { live, times } = store.state.about;
  const card = new Card(store, plot);
  handlePointer(store, plot, card, settings);
  if (live) renameOnDoubleClick(store, plot);
  const notices = h(".notices", {}, live && needsLink(store, pins(store)), faults(store));
  const view = h(".view", {}, plot.element, tools(store, plot), notices, card.element);
  return h("main", {}, view, times.length > 1 && needsLink(store, timelineBar(store)));
}

function tools(store, plot) {
  const { live, dims } = store.state.about;
  const kinds = [
    (live || dims === 3) && ["move", live ? "Move clusters" : "Turn", "V"],
    ["pan", "Pan", "H"],
    ["lasso", "Lasso", "L"],
  ].filter(Boolean);
  const buttons = kinds.map(([tool, label, key]) =>
    iconButton(tool, label, () => store.set("look", { tool }), key),
  );
  store.on("look", ({ look }) =>
    buttons.forEach((button, index) =>
      button.setAttribute("aria-pressed", kinds[index][0] === look.tool),
    ),
  );
  const zooms = [
    iconButton("minus", "Zoom out", () => plot.zoomBy(1 / ZOOM_STEP), "-"),
    iconButton("plus", "Zoom in", () => plot.zoomBy(ZOOM_STEP), "+"),
    iconButton("fit", "Fit to view", () => plot.fit(), "0"),
  ];
  const group = (label, members) => h(".group", { role: "group", "aria-label": label }, members);
  return h(
    ".tools",
    {},
    group("Tool", buttons),
    live && analysisBanner(store, plot),
    group("Zoom", zooms),
  );
}

function pins(store) {
  const chips = h(".pins");
  let drawn = null;
  store.on("context", ({ context, clusters }) => {
    const names = context.pins.map(({ cluster }) => clusters.classes[cluster] ?? "rows");
    if (drawn === (drawn = JSON.stringify(names))) return;
    const chip = (name, pin) => {
      const settings = {
        title: `Unpin ${name}`,
        "aria-label": `Unpin ${name}`,
        // By the second click of a double one, the next chip has moved under the pointer.
        onclick: ({ detail }) => detail < 2 && store.send({ do: "unpin", pin }),
      };
      return h("button.chip", settings, icon("pin"), h("span", {}, name), icon("close"));
    };
    fill(chips, names.map(chip));
  });
  return chips;
}

function faults(store) {
  const notice = h(".banner.fault", { role: "alert", hidden: true });
  let timer = 0;
  const show = (text) => {
    clearTimeout(timer);
    notice.hidden = !text;
    fill(
      notice,
      h("span", {}, text),
      iconButton("close", "Dismiss", () => show(null)),
    );
  };
  store.on("fault", ({ fault }) => {
    show(fault.message);
    timer = setTimeout(() => show(null), FAULT_MS);
  });
  store.on("link, sent", ({ link }) => show(link?.lost));
  return notice;
}
