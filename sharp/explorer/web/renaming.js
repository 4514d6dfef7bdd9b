// Renaming a cluster where its name stands.

import { h } from "./dom.js";
import { tagAt } from "./tags.js";

/** Enter or a click elsewhere takes the name, and Escape leaves it. Either way, `done` is called. */
export function nameField(store, code, done) {
  const name = store.state.clusters.classes[code];
  const settings = {
    type: "text",
    value: name,
    maxlength: 200,
    "aria-label": `New name for ${name}`,
  };
  const field = h("input.renaming", settings);
  const finish = (typed) => {
    field.onblur = null;
    if (typed !== name) store.send({ do: "rename", cluster: code, name: typed });
    done();
  };
  field.onblur = () => finish(field.value);
  field.onkeydown = (event) => {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    finish(event.key === "Enter" ? field.value : name);
  };
  queueMicrotask(() => (field.focus(), field.select()));
  return field;
}

export function renameOnDoubleClick(store, plot) {
  plot.element.addEventListener("dblclick", ({ offsetX, offsetY }) => {
    const tag = tagAt(plot, [offsetX, offsetY]);
    if (!tag) return;
    const field = nameField(store, tag.code, () => (field.remove(), plot.element.focus()));
    Object.assign(field.style, { left: `${tag.box[0]}px`, top: `${tag.box[1]}px` });
    plot.element.after(field);
  });
}
