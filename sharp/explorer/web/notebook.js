// The widget, for anywidget.

import { App } from "./app.js";
import { h } from "./dom.js";
import { uniqueName } from "./store.js";

export function render({ model, el }) {
  const view = uniqueName();
  // Without this mark, JupyterLab would take keys that are typed in a field for its own commands.
  const host = el.appendChild(
    h(".sharp-explorer", { "data-lm-suppress-shortcuts": "true", style: { width: "100%" } }),
  );
  const app = new App(host, (command) => model.send({ view, text: JSON.stringify(command) }), {
    embedded: true,
  });
  const resize = () => (host.style.height = `${model.get("height")}px`);
  const hear = (message, [batch]) => {
    if (message.view === view)
      app.take(batch.buffer.slice(batch.byteOffset, batch.byteOffset + batch.byteLength));
  };
  // Jupyter takes a click with Shift for selecting a range of cells.
  host.addEventListener("mousedown", (event) => event.shiftKey && event.stopPropagation());
  resize();
  model.on("change:height", resize);
  model.on("msg:custom", hear);
  model.send({ view, open: true });
  return () => {
    model.off("change:height", resize);
    model.off("msg:custom", hear);
    app.release();
    model.send({ view, open: false });
  };
}
