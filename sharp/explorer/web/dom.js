// Building elements. Text always goes in as text nodes, so users' labels can't become markup.

/** `h("button.primary", { onclick, title }, ...children)`. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style")
      Object.entries(value).forEach((each) => element.style.setProperty(...each));
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

const ICONS = {
  pause: "M8 5v14M16 5v14",
  play: "M7 4.5v15l12-7.5z",
  step: "M6 5v14l9-7zM18.5 5v14",
  undo: "M9 14 4 9l5-5M4 9h10.5a5.5 5.5 0 0 1 0 11H11",
  reset: "M3.5 12a8.5 8.5 0 1 0 2.7-6.2L3.5 8.5M3.5 3.5v5h5",
  download: "M12 4v11M7 10.5l5 5 5-5M5 20h14",
  theme: "M20 14.5A8.5 8.5 0 1 1 9.5 4a7 7 0 0 0 10.5 10.5z",
  move: "M5 3.5l14 7-6 2-2.5 6.5z",
  pan: "M12 3v18M3 12h18M9.5 5.5 12 3l2.5 2.5M9.5 18.5 12 21l2.5-2.5M5.5 9.5 3 12l2.5 2.5M18.5 9.5 21 12l-2.5 2.5",
  lasso:
    "M6.5 15C4.4 13.9 3 12.1 3 10c0-3.6 4-6.5 9-6.5s9 2.9 9 6.5-4 6.5-9 6.5H10M10 16.5a2 2 0 1 1-4 0 2 2 0 0 1 4 0zM7.5 18.5c0 1.5-1 2.5-2.5 2.5",
  fit: "M4 9V4h5M20 9V4h-5M4 15v5h5M20 15v5h-5",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  close: "M6 6l12 12M18 6 6 18",
  arrows: "M4 13l8-8M7 5h5v5M12 20l8-8M15 12h5v5",
  pin: "M12 16v5M8 3h8M9.5 3v6.5L6 13.5V16h12v-2.5l-3.5-4V3",
  pencil: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  help: "M9 9a3 3 0 1 1 4.5 2.6c-1 .6-1.5 1.2-1.5 2.4M12 18v.1",
};

export function icon(name) {
  return svg(
    "svg",
    { viewBox: "0 0 24 24", class: "icon", "aria-hidden": true },
    svg("path", { d: ICONS[name] }),
  );
}

export function iconButton(name, label, onclick, key) {
  return relabel(h("button.square", { onclick, "aria-keyshortcuts": key }), name, label);
}

export function relabel(button, name, label) {
  if (button.getAttribute("aria-label") === label) return button;
  const key = button.getAttribute("aria-keyshortcuts");
  button.title = key ? `${label} (${key})` : label;
  button.setAttribute("aria-label", label);
  return fill(button, icon(name));
}

export function section(title, aside, ...children) {
  return h(
    "section",
    { "aria-label": title },
    h("header", {}, h("h2", {}, title), aside),
    ...children,
  );
}

/** Leaves an unchanged text alone, or a screen reader would announce it again. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** A name that may be wrapped after its underscores, dots and slashes. */
export function breakable(name) {
  return name.split(/(?<=[_./])/).map((piece, index) => [index > 0 && h("wbr"), piece]);
}

export function count(value, thing) {
  const digits = value.toLocaleString("en");
  return thing ? `${digits} ${thing}${value === 1 ? "" : "s"}` : digits;
}

export function number(value, digits = 3) {
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e12))
    return value.toExponential(digits - 1).replaceAll("-", "−");
  const precision =
    size >= 10 ** (digits - 1)
      ? { maximumFractionDigits: 0 }
      : { maximumSignificantDigits: digits };
  return value.toLocaleString("en", { ...precision, useGrouping: size >= 1e4 }).replace("-", "−");
}

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/** Pixels of `Source.picture`. */
export function picture(pixels, [height, width, channels = 1], label) {
  const image = new ImageData(width, height);
  for (let index = 0; index < width * height; index++) {
    for (let part = 0; part < 3; part++)
      image.data[4 * index + part] = pixels[channels * index + (part % channels)];
    image.data[4 * index + 3] = 255;
  }
  const canvas = h("canvas.picture", { width, height, role: "img", "aria-label": label });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
