// What the mouse, a finger and the keyboard do on the plot.

import { encloses } from "./scene.js";
import { uniqueName } from "./store.js";
import { tagAt } from "./tags.js";

const DRAG_PIXELS = 4;
const KEY_PIXELS = 30;
const TURN_PER_PIXEL = 0.008;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function handlePointer(store, plot, card, { embedded }) {
  const { element, camera, scene, marks } = plot;
  const { live, dims, count } = store.state.about;
  const touches = new Map();
  let drag = null;

  const spot = ({ clientX, clientY }) => {
    const { left, top } = element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };

  /** What a drag from here would pin: the selection, a cluster, or nothing. */
  function handleAt(at, item) {
    const { selection, clusters, look } = store.state;
    if (!live || look.tool !== "move") return null;
    if (selection.items?.[item]) return selectionHandle();
    const within = ([, corners]) => encloses(corners, ...camera.toPlot(...at));
    const cluster = item >= 0 ? clusters.values[item] : [...plot.outlines].find(within)?.[0];
    return scene.goalGroups[cluster] ? { cluster, centre: scene.goalGroups[cluster].centre } : null;
  }

  /** A selection that is just one cluster moves as one, with its shape. */
  function selectionHandle() {
    const {
      selection: { items },
      clusters: { values },
    } = store.state;
    const centre = items && scene.centreOf(items);
    if (!centre) return null;
    const cluster = values.find((code, item) => code >= 0 && items[item]);
    const whole = values.every(
      (code, item) => code < 0 || (code === cluster) === Boolean(items[item]),
    );
    return { centre, cluster: whole ? cluster : null };
  }

  function pin({ cluster, centre }, [right, down], gesture) {
    const at = [centre[0] + right / camera.scale, centre[1] - down / camera.scale];
    store.send({ do: "pin", cluster, at, gesture });
    return at;
  }

  function panOrTurn(right, down, panning = dims < 3) {
    if (panning) camera.pan(right, down);
    else plot.turn(right * TURN_PER_PIXEL, down * TURN_PER_PIXEL);
    plot.redraw();
  }

  function hover(at) {
    const [item, place] = [plot.itemAt(at), camera.toPlot(...at)];
    const nearby = place.every((x, axis) => x > scene.bounds[axis] && x < scene.bounds[axis + 2]);
    element.dataset.cursor = handleAt(at, item)
      ? "move"
      : store.state.look.tool === "lasso"
        ? "lasso"
        : "pan";
    if (tagAt(plot, at)) card.hide();
    else if (item >= 0) card.showItem(item);
    else if (live && nearby && store.state.analysis?.kind === "none") card.showPlace(place);
    else card.hide();
  }

  function pinch(id, at) {
    const [other] = [...touches].filter(([each]) => each !== id).map(([, where]) => where);
    const apart = (point) => Math.max(Math.hypot(point[0] - other[0], point[1] - other[1]), 1);
    plot.zoomBy(apart(at) / apart(touches.get(id)), ...other);
  }

  function finish() {
    [drag, marks.lasso, plot.grabbed] = [null, null, false];
    plot.redraw();
  }

  element.addEventListener("pointerdown", (event) => {
    if (event.button > 1) return;
    const at = spot(event);
    element.setPointerCapture(event.pointerId);
    touches.set(event.pointerId, at);
    if (touches.size > 1) return finish();
    const [item, panning] = [
      plot.itemAt(at),
      event.button === 1 || store.state.look.tool === "pan",
    ];
    const lasso = event.button === 0 && (event.shiftKey || store.state.look.tool === "lasso");
    drag = {
      start: at,
      item,
      lasso,
      panning,
      handle: !panning && handleAt(at, item),
      gesture: uniqueName(),
    };
  });

  element.addEventListener("pointermove", (event) => {
    const [at, last] = [spot(event), touches.get(event.pointerId)];
    if (!last) return hover(at);
    if (touches.size > 1) pinch(event.pointerId, at);
    touches.set(event.pointerId, at);
    if (!drag) return;
    const shift = [at[0] - drag.start[0], at[1] - drag.start[1]];
    if (!(plot.grabbed ||= Math.hypot(...shift) > DRAG_PIXELS)) return;
    card.hide();
    if (drag.lasso) (marks.lasso ??= camera.toPlot(...drag.start)).push(...camera.toPlot(...at));
    else if (drag.handle) pin(drag.handle, shift, drag.gesture);
    else panOrTurn(at[0] - last[0], at[1] - last[1], drag.panning || dims < 3);
    plot.redraw();
  });

  element.addEventListener("pointerup", (event) => {
    touches.delete(event.pointerId);
    const adding = event.ctrlKey || event.metaKey;
    if (marks.lasso) {
      store.set("lassoed", {});
      store.select((item) => encloses(marks.lasso, ...scene.place(item)), adding);
    } else if (drag && !plot.grabbed) {
      const [tag, stack] = [tagAt(plot, drag.start), new Set(plot.stacks.around(drag.item))];
      const { values } = store.state.clusters;
      store.select(
        (item) => (tag ? values[item] === tag.code : stack.has(item)),
        adding || event.shiftKey,
      );
      hover(drag.start);
    }
    finish();
  });
  element.addEventListener("pointercancel", (event) => (touches.delete(event.pointerId), finish()));
  element.addEventListener("pointerleave", (event) => event.pointerType === "touch" || card.hide());
  element.addEventListener("blur", () => card.hide());

  const onWheel = (event) => {
    // In a notebook, the wheel scrolls the page until the plot is clicked.
    if (embedded && !event.ctrlKey && !element.matches(":focus")) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    plot.zoomBy(
      Math.exp(
        -Math.sign(pixels) * Math.min(Math.abs(pixels) * (event.ctrlKey ? 0.01 : 0.002), 0.5),
      ),
      ...spot(event),
    );
    card.hide();
  };
  element.addEventListener("wheel", onWheel, { passive: false });

  /** The next row on view, among the selected ones if there are any. */
  function visit(direction) {
    const chosen = store.state.selection?.items;
    const start = marks.item ?? (direction > 0 ? -1 : 0);
    for (let step = 1; step <= count; step++) {
      const item = (start + direction * step + count) % count;
      if (scene.has(item) && (!chosen || chosen[item])) return card.showItem(item);
    }
  }

  let nudge = null;
  element.addEventListener("keyup", ({ key }) => key === "Shift" && (nudge = null));
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const shift = ARROWS[event.key]?.map((sign) => sign * KEY_PIXELS);
    if (shift && event.shiftKey && live) {
      nudge ??= { handle: selectionHandle(), gesture: uniqueName() };
      if (nudge.handle) nudge.handle.centre = pin(nudge.handle, shift, nudge.gesture);
    } else if (shift) panOrTurn(-shift[0], -shift[1]);
    else if (event.key === "]" || event.key === "[") visit(event.key === "]" ? 1 : -1);
    else if (event.key === "Enter" && marks.item >= 0)
      store.select((item) => item === marks.item, true);
    else if (event.key === "i") hover([camera.width / 2, camera.height / 2]);
    else return;
    event.preventDefault();
  });
}
