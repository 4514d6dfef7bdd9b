// The latest message on each topic, and the way back to whoever sends them.

import { packed } from "./wire.js";

/** The commands that the page sends of its own accord. */
const UNASKED = ["row", "invert", "thumbnails"];

export class Store {
  state = {};
  #listeners = new Set();

  #send;

  constructor(send) {
    this.#send = send;
  }

  /** Nothing is sent over a lost link, or it would take effect long after it was meant. */
  send(command) {
    if (this.state.link?.lost) return;
    if (!UNASKED.includes(command.do)) this.set("sent", { command });
    this.#send(command);
  }

  /** Calls the listener with the whole state: now, if a topic has come, and whenever one does. */
  on(topics, listener) {
    const watched = topics.split(", ");
    this.#listeners.add([watched, listener]);
    if (watched.some((topic) => topic in this.state)) listener(this.state);
  }

  /** Runs `build`, and returns a function that drops the listeners that it added. */
  scope(build) {
    const before = new Set(this.#listeners);
    build();
    const added = [...this.#listeners].filter((each) => !before.has(each));
    return () => added.forEach((each) => this.#listeners.delete(each));
  }

  receive(messages) {
    for (const message of messages) this.state[message.topic] = message;
    for (const each of [...this.#listeners]) {
      const [watched, listener] = each;
      if (this.#listeners.has(each) && messages.some(({ topic }) => watched.includes(topic)))
        listener(this.state);
    }
  }

  /** For what belongs to this page alone, such as its theme or its tool. */
  set(topic, fields) {
    this.receive([{ ...this.state[topic], ...fields, topic }]);
  }

  /** With `adding`, what is selected stays so. */
  select(test, adding = false) {
    const kept = adding ? this.state.selection?.items : null;
    this.send({ do: "select", items: packed(this.state.about.count, (i) => kept?.[i] || test(i)) });
  }
}

export function uniqueName() {
  return crypto.getRandomValues(new Uint32Array(2)).join("-");
}
