// The cost curve, the slowest modes, and the banner that says what the arrows mean.

import { count, fill, h, iconButton, number, section, svg, write } from "./dom.js";

const [WIDTH, HEIGHT] = [240, 56];

export function dynamicsPanel(store) {
  const [curve, marks, latest] = [
    svg("path", { class: "curve" }),
    svg("path", { class: "marks" }),
    svg("path", { class: "latest" }),
  ];
  const chart = svg(
    "svg",
    {
      class: "costs",
      viewBox: `-3 -3 ${WIDTH + 6} ${HEIGHT + 6}`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": "The cost at each step",
    },
    marks,
    curve,
    latest,
  );
  const [cost, step, modes] = [h("span.value"), h("span.value"), h(".modes")];

  store.on("costs", ({ costs: { steps, costs, changes } }) => {
    const [low, high, taken] = [Math.min(...costs), Math.max(...costs), steps.at(-1) - steps[0]];
    const xs = Array.from(steps, (each) => (taken ? (WIDTH * (each - steps[0])) / taken : WIDTH));
    const ys = Array.from(
      costs,
      (each) => HEIGHT * (high > low ? (high - each) / (high - low) : 0.5),
    );
    curve.setAttribute("d", `M0 ${ys[0]}${xs.map((x, index) => `L${x} ${ys[index]}`).join("")}`);
    latest.setAttribute("d", `M${WIDTH} ${ys.at(-1)}h0`);
    marks.setAttribute(
      "d",
      xs
        .map((x, index) => (changes[index] > changes[index - 1] ? `M${x} ${HEIGHT + 3}v-5` : ""))
        .join(""),
    );
    write(cost, `cost ${number(costs.at(-1), 5)}`);
  });
  store.on("status", ({ status }) => write(step, `step ${count(status.steps)}`));

  const find = h(
    "button.wide",
    {
      onclick: () =>
        store.send({
          do: "analyse",
          kind: find.getAttribute("aria-pressed") === "true" ? "none" : "modes",
        }),
    },
    "Slowest modes",
  );
  store.on("analysis", ({ analysis: { kind, eigenvalues, timeConstants, stable } }) => {
    find.setAttribute("aria-pressed", kind === "modes");
    const longest = timeConstants && Math.max(...timeConstants);
    const rows = Array.from(eigenvalues ?? [], (rate, index) => {
      const bar = h("i", { style: { width: `${(100 * timeConstants[index]) / longest}%` } });
      const title = `Eigenvalue ${number(rate)}: it ${rate < 0 ? "decays" : "grows"} by a factor of e in a time of ${number(timeConstants[index])}`;
      return h(
        "button",
        { title, onclick: () => store.set("mode", { index }) },
        h("span", {}, `Mode ${index + 1}`),
        h("span.bar", {}, bar),
        h("span.value", {}, number(rate, 2)),
      );
    });
    const verdict = stable
      ? "The equilibrium is stable: every eigenvalue is negative."
      : "The equilibrium is unstable: a mode grows.";
    fill(modes, rows, eigenvalues && h("p.hint", {}, verdict));
    store.set("mode", { index: 0 });
  });
  store.on("mode", ({ mode }) =>
    modes
      .querySelectorAll("button")
      .forEach((row, index) => row.setAttribute("aria-pressed", index === mode.index)),
  );
  return section("Dynamics", null, chart, h(".ends", {}, cost, step), find, modes);
}

export function analysisBanner(store, plot) {
  const text = h("span");
  const banner = h(
    ".banner",
    { role: "status", hidden: true },
    text,
    iconButton("close", "Hide the arrows", () => store.send({ do: "analyse", kind: "none" })),
  );
  store.on("analysis, mode", ({ about, analysis: { kind, feature, fields }, mode }) => {
    banner.hidden = kind === "none";
    if (banner.hidden) return;
    const [title, meaning] =
      kind === "modes"
        ? [`Mode ${(mode?.index ?? 0) + 1}`, "a motion that the layout barely resists"]
        : [
            about.features[feature],
            `where rows go if its weight rises by ${number(plot.field?.scale ?? 1, 2)}, to first order`,
          ];
    const isInert = kind === "sensitivity" && fields?.[0].every((shift) => Math.abs(shift) < 1e-7);
    const caption = isInert ? ": its weight moves no row." : `: ${meaning}. Shown before shaping.`;
    fill(
      text,
      fields ? [h("b", {}, title), caption] : "Finding the equilibrium, and how it responds…",
    );
  });
  return banner;
}
