// The page that `page.py` writes. It answers its own commands, from the table that it holds.

import { App } from "./app.js";
import { count } from "./dom.js";
import { find } from "./finding.js";
import { decode, unbase64 } from "./wire.js";

const CARD_LINES = 60;
const LISTED_ROWS = 50;

const messages = decode(unbase64(document.getElementById("messages").textContent).buffer);
const { about, table } = Object.fromEntries(messages.map((message) => [message.topic, message]));

function cell({ classes, values }, item) {
  if (classes) return classes[values[item]];
  return Number.isNaN(values[item]) ? "" : String(Number(values[item].toPrecision(12)));
}

function nameOf(item) {
  const text = table.ids && cell(table.ids, item);
  return !text
    ? `Row ${count(table.rows[item])}`
    : /^\d+$/.test(text)
      ? `${table.ids.name} ${text}`
      : text;
}

function selection(items) {
  const chosen = [...items.keys()].filter((item) => items[item]);
  const names = chosen.slice(0, LISTED_ROWS).map((item) => [item, nameOf(item)]);
  return { topic: "selection", items: items.includes(1) ? items : null, names };
}

const answers = {
  colour: ({ index }) => [{ ...table.columns[index], topic: "colour", index }],
  select({ items }) {
    const bits = unbase64(items);
    return [
      selection(Uint8Array.from(table.rows, (_, item) => (bits[item >> 3] >> (item & 7)) & 1)),
    ];
  },
  find({ text }) {
    const tiers = [table.ids ? [table.ids] : [], table.columns.filter(({ classes }) => classes)];
    const { items, terms } = find(tiers, about.count, text);
    return [selection(items), { topic: "found", terms }];
  },
  row({ item }) {
    const facts = table.columns
      .slice(0, CARD_LINES)
      .map((column) => [column.name, cell(column, item)]);
    const card = { title: nameOf(item), facts, more: table.columns.length - facts.length };
    return [{ topic: "row", item, card }];
  },
};

const app = new App(document.getElementById("sharp"), (command) =>
  app.store.receive(answers[command.do](command)),
);
app.store.receive([
  ...messages,
  ...answers.colour({ index: table.colour }),
  selection(table.selected),
]);
