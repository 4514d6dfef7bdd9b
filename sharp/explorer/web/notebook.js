// The widget, for anywidget. It asks for each batch, since some notebooks deliver only answers.

import { App } from "./app.js";
import { h } from "./dom.js";
import { Link } from "./link.js";
import { uniqueName } from "./store.js";

/** While there is no news, the wait before asking again doubles from the first to the last. */
const WAITS_MS = { first: 16, lastWhileBusy: 64, last: 1000 };
const SILENT =
  "The kernel isn't answering, so this picture may be out of date. It may be busy. " +
  "If it was restarted, run the cell again.";

export function render({ model, el }) {
  const view = uniqueName();
  // Without this mark, JupyterLab would take keys that are typed in a field for its own commands.
  const host = el.appendChild(h(".sharp-explorer", { "data-lm-suppress-shortcuts": "true" }));
  const post = (command) => {
    try {
      model.send({ view, text: JSON.stringify(command) });
    } catch {
      link.lose(SILENT); // the notebook knows that the kernel has gone
    }
  };
  const ask = () => post({ do: "ask" });
  let [timer, wait] = [0, 0];
  const askSoon = (afterNews) => {
    const { task, playing, paused, settled = true } = app.store.state.status ?? {};
    wait = afterNews ? WAITS_MS.first : 2 * wait;
    if (task || playing || !(paused || settled)) wait = Math.min(wait, WAITS_MS.lastWhileBusy);
    clearTimeout(timer);
    // From then on, the link's own beat does the asking.
    if (wait < WAITS_MS.last && !document.hidden) timer = setTimeout(ask, wait);
  };
  const send = (command) => {
    post(command);
    if (wait > WAITS_MS.first) askSoon(true);
  };
  const app = new App(host, send, { embedded: true });
  const link = new Link(app.store, ask, SILENT);
  const resize = () => (host.style.height = `${model.get("height")}px`);
  const hear = (message, [batch]) => {
    if (message.view !== view) return;
    link.hear();
    if (batch) app.take(batch.buffer.slice(batch.byteOffset, batch.byteOffset + batch.byteLength));
    askSoon(Boolean(batch));
  };
  // Jupyter takes a click with Shift for selecting a range of cells.
  host.addEventListener("mousedown", (event) => event.shiftKey && event.stopPropagation());
  // In a row of widgets it must ask for room, and yet give way to the others.
  Object.assign(host.style, { display: "grid", gridTemplate: "100% / minmax(0, 100vw)" });
  resize();
  model.on("change:height", resize);
  model.on("msg:custom", hear);
  model.send({ view, open: true });
  return () => {
    model.off("change:height", resize);
    model.off("msg:custom", hear);
    clearTimeout(timer);
    link.release();
    app.release();
    model.send({ view, open: false });
  };
}
