// What makes rows alike: the labels' pull, the neighbourhood, and a weight for each feature.

import { brush } from "./brush.js";
import { breakable, count, fill, h, iconButton, section, write } from "./dom.js";
import { follow, labelled } from "./menus.js";
import { Slider, among, labelledSlider } from "./slider.js";
import { packed } from "./wire.js";

const WEIGHTS = among([
  0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 20, 35, 60,
]);
const NEIGHBOURS = among([2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 70, 100]);
/** The list grows by this many rows whenever its end comes into view. */
const PAGE = 30;

export function layoutPanel(store) {
  const option = (name) => ({
    read: ({ context }) => context[name],
    command: (value) => ({ do: "set", [name]: value }),
  });
  const groups = store.state.about.label ? "labels" : "clusters found";
  return section(
    "Layout",
    null,
    labelMenu(store),
    labelledSlider(store, {
      label: "Class knowledge λ",
      hint: `How much the ${groups} pull on the layout`,
      format: (value) => value.toFixed(2),
      ...option("class_blend"),
    }),
    labelledSlider(store, {
      label: "Neighbours",
      hint: "How many similar rows attract each row",
      scale: NEIGHBOURS,
      ...option("n_neighbors"),
    }),
  );
}

function labelMenu(store) {
  const { label, labelChoices } = store.state.about;
  const columns = [...new Set([null, ...labelChoices, label])];
  const menu = h(
    "select",
    {
      "aria-label": "Labels",
      onchange: () => store.send({ do: "label", column: columns[menu.selectedIndex] }),
    },
    columns.map((name) => h("option", {}, name ?? "None: find clusters")),
  );
  follow(
    store,
    "about",
    ({ about }) => about.label,
    (name) => (menu.selectedIndex = columns.indexOf(name)),
  );
  return labelChoices.length > 0 && labelled("Labels", menu);
}

export function featurePanel(store) {
  const { features, imageShape } = store.state.about;
  const lowered = features.map((name) => name.toLowerCase());
  const weigh = (test, weight) => ({
    do: "weigh",
    features: packed(features.length, test),
    weight,
  });
  const [list, end, together] = [h("ul.features"), h("p.hint"), h(".together")];
  let [matches, rows, all] = [[], [], null];

  function row(index) {
    const name = features[index];
    const slider = new Slider(store, {
      label: `Weight of ${name}`,
      scale: WEIGHTS,
      usual: 1,
      read: ({ context }) => context.weights[index],
      command: (weight) => weigh((each) => each === index, weight),
    });
    const colour = () => store.send({ do: "colour", by: "feature", index });
    const arrows = iconButton("arrows", `Sensitivity to ${name}`, () => {
      store.send({
        do: "analyse",
        kind: arrows.getAttribute("aria-pressed") === "true" ? "none" : "sensitivity",
        feature: index,
      });
    });
    const title = h(
      "button.name",
      { title: `Colour by ${name}`, onclick: colour },
      breakable(name),
    );
    return {
      index,
      slider,
      arrows,
      element: h("li", {}, title, slider.input, slider.output, arrows),
    };
  }

  function extend() {
    const added = matches.slice(rows.length, rows.length + PAGE).map(row);
    rows.push(...added);
    list.append(...added.map(({ element }) => element));
    const left = matches.length - rows.length;
    write(
      end,
      left ? `${count(left)} more` : matches.length ? "" : "No feature has that in its name.",
    );
    sync(store.state);
  }

  function find(text) {
    const query = text.trim().toLowerCase();
    const found = (index) => lowered[index].includes(query);
    [matches, rows] = [[...features.keys()].filter(found), []];
    const label = `Weight of all ${count(matches.length)} matches`;
    const read = ({ context }) =>
      matches.reduce((sum, index) => sum + context.weights[index], 0) / matches.length;
    all =
      query &&
      matches.length > 1 &&
      new Slider(store, {
        label,
        scale: WEIGHTS,
        usual: 1,
        read,
        command: (weight) => weigh(found, weight),
      });
    fill(together, all && [h("b", {}, `All ${count(matches.length)}`), all.input, all.output]);
    fill(list);
    extend();
  }

  const even = h("button.link", { onclick: () => store.send(weigh(() => true, 1)) }, "Make equal");
  function sync({ context, analysis }) {
    even.hidden = context.weights.every((weight) => weight === 1);
    if (all) all.sync();
    for (const { index, slider, arrows, element } of rows) {
      slider.sync();
      element.classList.toggle("changed", context.weights[index] !== 1);
      arrows.setAttribute(
        "aria-pressed",
        analysis?.kind === "sensitivity" && analysis.feature === index,
      );
    }
  }

  find("");
  store.on("context, analysis, task", sync);
  new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && extend()).observe(end);
  const prompt = `Search ${count(features.length, "feature")}`;
  const search = h("input", {
    type: "search",
    placeholder: prompt,
    "aria-label": "Search features",
    oninput: () => find(search.value),
  });
  return section(
    "Feature weights",
    even,
    imageShape && brush(store, weigh),
    search,
    together,
    list,
    end,
  );
}
