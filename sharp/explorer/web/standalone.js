// The page that `page.py` writes. It answers its own commands, from the table that it holds.

import { App } from "./app.js";
import { count } from "./dom.js";
import { decode, unbase64 } from "./wire.js";

const CARD_LINES = 20;

const messages = decode(unbase64(document.getElementById("messages").textContent).buffer);
const { about, table } = Object.fromEntries(messages.map((message) => [message.topic, message]));

const answers = {
  colour({ index }) {
    const column = table.columns[index];
    const by =
      column.name === "cluster" ? "cluster" : column.name === about.label ? "label" : "column";
    return { ...column, topic: "colour", by, index };
  },
  select({ items }) {
    const bits = unbase64(items);
    const mask = Uint8Array.from(table.rows, (_, item) => (bits[item >> 3] >> (item & 7)) & 1);
    return { topic: "selection", items: mask.includes(1) ? mask : null };
  },
  row({ item }) {
    const cell = ({ classes, values }) =>
      classes
        ? classes[values[item]]
        : Number.isNaN(values[item])
          ? ""
          : String(Number(values[item].toPrecision(12)));
    const facts = table.columns.slice(0, CARD_LINES).map((column) => [column.name, cell(column)]);
    return {
      topic: "row",
      item,
      card: {
        title: `Row ${count(table.rows[item])}`,
        facts,
        more: table.columns.length - facts.length,
      },
    };
  },
};

const app = new App(document.getElementById("sharp"), (command) =>
  app.store.receive([answers[command.do](command)]),
);
app.store.receive([
  ...messages,
  answers.colour({ index: table.colour }),
  answers.select({ items: "" }),
]);
