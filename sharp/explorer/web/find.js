// The field that finds rows, and what it says of its matches.

import { fill, h } from "./dom.js";

export function findField(store) {
  const note = h(".terms", { role: "status" });
  const field = h("input", {
    type: "search",
    placeholder: "Find rows: one name, or several",
    "aria-label": "Find rows",
    // A field of one line would run a pasted column of names together.
    onpaste: (event) => {
      event.preventDefault();
      const text = event.clipboardData
        .getData("text")
        .trim()
        .replace(/\s*[\n\t]\s*/g, "; ");
      field.setRangeText(text, field.selectionStart, field.selectionEnd, "end");
    },
    oninput: () => fill(note),
    onkeydown: ({ key }) => key === "Enter" && store.send({ do: "find", text: field.value }),
  });
  store.on("sent", ({ sent }) => ["select", "find"].includes(sent.command.do) && fill(note));
  store.on("found", ({ found: { terms } }) => {
    const lost = terms.filter(({ columns }) => !columns.length).map(({ text }) => `“${text}”`);
    const where = ({ text, columns, whole }) =>
      `${columns.join(" or ")} ${whole ? "is" : "has"} “${text}”`;
    const others = terms.filter(
      ({ columns, whole }) => columns.length && !(whole && columns[0] === store.state.about.key),
    );
    fill(
      note,
      lost.length > 0 && h("p.hint.unfound", {}, `No row has ${lost.join(" or ")}.`),
      others.length > 0 && h("p.hint", {}, `Found where ${others.map(where).join(", or ")}.`),
    );
  });
  return [field, note];
}
