// Choosing a shape, with controls made from the JSON schema of its options.

import { fill, h, section, svg } from "./dom.js";
import { boundsOf } from "./scene.js";
import { labelledSlider, percent } from "./slider.js";

export function shapePanel(store) {
  const { shapes } = store.state.about;
  const form = h(".options");
  const tiles = shapes.map((shape) => {
    const choose = () => {
      if (shape.name === store.state.context.shape) return follow(store.state);
      // Shown even if the session refuses the shape, since it may need an option first.
      showOptions(shape, {});
      store.send({ do: "set", shape: shape.name });
    };
    return h(
      "button.tile",
      { title: shape.summary, onclick: choose },
      outlineIcon(shape.icon),
      h("span", {}, shape.name),
    );
  });

  let shown = {};
  function showOptions(shape, values) {
    if (shown.shape !== shape) {
      const change = (name, value) => {
        shown.values = { ...shown.values, [name]: value };
        store.send({ do: "set", shape: shape.name, shape_params: shown.values });
      };
      shown = {
        shape,
        controls: (shape?.options ?? []).map((option) => control(option, change, store)),
      };
      fill(
        form,
        shown.controls.map(({ element }) => element),
      );
    }
    shown.values = values;
    shown.controls.forEach(({ show }) => show(values));
    tiles.forEach((tile, index) => tile.setAttribute("aria-pressed", shapes[index] === shape));
  }
  const follow = ({ context }) =>
    showOptions(
      shapes.find(({ name }) => name === context.shape),
      context.shape_params,
    );
  let followed = null;
  store.on("context", (state) => {
    const { shape, shape_params } = state.context;
    if (followed !== (followed = JSON.stringify([shape, shape_params]))) follow(state);
  });
  store.on("fault", (state) => shown.shape?.name === state.context.shape && follow(state));

  const strength = labelledSlider(store, {
    label: "Shape strength",
    hint: "From the plain layout to fully shaped",
    format: percent,
    read: ({ context }) => context.shape_strength,
    command: (value) => ({ do: "set", shape_strength: value }),
  });
  return section("Shape", null, h(".tiles", {}, tiles), form, strength);
}

/** An emptied field goes back to the option's default. */
function control(option, change, store) {
  const { name, type } = option;
  const choices = option.enum;
  const numeric = type === "number" || type === "integer";
  let input, get, put;
  if (choices) {
    input = h(
      "select",
      {},
      choices.map((choice) => h("option", {}, String(choice))),
    );
    [get, put] = [
      () => choices[input.selectedIndex],
      (value) => (input.selectedIndex = choices.indexOf(value)),
    ];
  } else if (type === "boolean") {
    input = h("input", { type: "checkbox" });
    [get, put] = [() => input.checked, (value) => (input.checked = value)];
  } else {
    const range = {
      type: "number",
      min: option.minimum,
      max: option.maximum,
      step: type === "integer" ? 1 : "any",
    };
    const isText = type === "string";
    input = h("input", {
      ...(numeric ? range : { type: "text" }),
      placeholder: numeric || isText ? "auto" : "JSON",
    });
    get = () =>
      input.value === ""
        ? undefined
        : isText
          ? input.value
          : numeric
            ? input.valueAsNumber
            : JSON.parse(input.value);
    put = (value) => (input.value = value == null ? "" : isText ? value : JSON.stringify(value));
  }
  // A draft stays until the session's value changes, so that a slip in a long one can be put right.
  let [isDraft, held] = [false, undefined];
  input.addEventListener("input", () => (isDraft = true));
  input.addEventListener("change", () => {
    isDraft = input.type === "text";
    try {
      change(name, get());
    } catch {
      store.set("fault", { message: `${name} takes JSON, such as [[0, 0], [1, 0], [0, 1]].` });
    }
  });
  const show = (values) => {
    const value = name in values ? values[name] : option.default;
    if (held !== (held = JSON.stringify(value))) isDraft = false;
    if (!isDraft) put(value);
    input.classList.toggle("draft", isDraft);
  };
  const caption = h("span", {}, name.replaceAll("_", " "));
  return {
    element: h(
      type === "boolean" ? "label.check" : "label.entry",
      { title: option.description },
      caption,
      input,
    ),
    show,
  };
}

/** The shape's own outline, so that any plugin has a picture. */
function outlineIcon(corners) {
  const drawing = svg("svg", { viewBox: "-14 -14 28 28", "aria-hidden": true });
  if (!corners) return fill(drawing, svg("circle", { r: 10, "stroke-dasharray": "2 3" }));
  const [left, bottom, right, top] = boundsOf(corners);
  const scale = 22 / Math.max(right - left, top - bottom);
  const points = corners.map(
    (each, index) => scale * (index & 1 ? (bottom + top) / 2 - each : each - (left + right) / 2),
  );
  return fill(drawing, svg("polygon", { points: points.join(" ") }));
}
