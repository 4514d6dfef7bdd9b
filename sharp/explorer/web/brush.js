// For images: painting over the mean image takes those pixels out, or brings them back.

import { clamp, h, picture } from "./dom.js";
import { uniqueName } from "./store.js";

/** As a share of the image's width. */
const RADIUS = 0.09;

/** `weigh` makes the command that gives a weight to the features that pass a test. */
export function brush(store, weigh) {
  const { meanImage, imageShape } = store.state.about;
  const [height, width, channels = 1] = imageShape;
  const mask = h("canvas.mask", { width, height });
  const pad = h(
    ".pad",
    {},
    picture(meanImage, imageShape, "The mean image, with its weights"),
    mask,
  );
  let stroke = null;

  const pixelAt = ({ clientX, clientY }) => {
    const box = mask.getBoundingClientRect();
    const cell = (share, cells) => clamp(Math.floor(share * cells), 0, cells - 1);
    return [
      cell((clientX - box.left) / box.width, width),
      cell((clientY - box.top) / box.height, height),
    ];
  };
  function paint(event) {
    const to = pixelAt(event);
    const from = stroke.last ?? to;
    stroke.last = to;
    for (let pixel = 0; pixel < width * height; pixel++) {
      if (distance([pixel % width, Math.floor(pixel / width)], from, to) <= RADIUS * width)
        stroke.pixels.add(pixel);
    }
    if (stroke.pixels.size === stroke.sent) return;
    stroke.sent = stroke.pixels.size;
    store.send({
      ...weigh((index) => stroke.pixels.has(Math.floor(index / channels)), stroke.weight),
      gesture: stroke.gesture,
    });
    draw(store.state);
  }
  function draw({ context: { weights } }) {
    const pen = mask.getContext("2d");
    pen.reset();
    for (let pixel = 0; pixel < width * height; pixel++) {
      const weight = stroke?.pixels.has(pixel) ? stroke.weight : weights[channels * pixel];
      pen.fillStyle =
        weight < 1
          ? `rgb(225 70 70 / ${0.7 * (1 - weight)})`
          : `rgb(70 140 255 / ${0.7 * (1 - 1 / weight)})`;
      pen.fillRect(pixel % width, Math.floor(pixel / width), 1, 1);
    }
  }
  pad.addEventListener("pointerdown", (event) => {
    const [x, y] = pixelAt(event);
    const isOff = store.state.context.weights[channels * (y * width + x)] === 0;
    stroke = { pixels: new Set(), weight: isOff ? 1 : 0, gesture: uniqueName() };
    pad.setPointerCapture(event.pointerId);
    paint(event);
  });
  pad.addEventListener("pointermove", (event) => stroke && paint(event));
  pad.addEventListener("lostpointercapture", () => (stroke = null));
  store.on("context, fault", draw);
  return h(
    ".brush",
    {},
    pad,
    h("p.hint", {}, "Paint over pixels to leave them out, and again to bring them back."),
  );
}

/** From a point to the segment between two others. */
function distance([x, y], [left, top], [right, bottom]) {
  const [across, down] = [right - left, bottom - top];
  const along = ((x - left) * across + (y - top) * down) / (across ** 2 + down ** 2 || 1);
  const share = clamp(along, 0, 1);
  return Math.hypot(x - left - share * across, y - top - share * down);
}
