// The order inside the shapes.

import { h, section } from "./dom.js";
import { follow, labelled, pickMenu } from "./menus.js";

const AXES = { across: "Across", up: "Up", outward: "Outward" };

export function orderPanel(store) {
  const measures = [store.state.about.label && "label", "confidence"].filter(Boolean);
  let order = null;
  const ask = (change) => store.send({ do: "arrange", ...(order = { ...order, ...change }) });
  const menus = Object.entries(AXES).map(([axis, caption]) => {
    // Rings and straight axes can't both hold.
    const others = axis === "outward" ? { across: null, up: null } : { outward: null };
    const choose = (pick) => ask({ ...(pick && others), [axis]: pick });
    const [menu, show] = pickMenu(store, caption, { measures, blank: "Likeness" }, choose);
    return { element: labelled(caption, menu), show: () => show(order[axis]) };
  });
  const grid = h("input", { type: "checkbox", onchange: () => ask({ grid: grid.checked }) });
  follow(
    store,
    "context",
    ({ context }) => context.order,
    (present) => {
      [order, grid.checked] = [present, present.grid];
      menus.forEach(({ show }) => show());
    },
  );
  const hint = h(
    "p.hint",
    {},
    "Rows are ordered only in their shapes. Raise the shape strength, or hide the arrows.",
  );
  store.on("frame, context", ({ frame, context }) => {
    hint.hidden = frame.outlines.length > 0 || !Object.values(context.order).some(Boolean);
  });
  const cells = h(".options", {}, h("label.check", {}, h("span", {}, "Grid"), grid));
  return section(
    "Order inside shapes",
    cells,
    h(
      ".choices",
      {},
      menus.map(({ element }) => element),
    ),
    hint,
  );
}
