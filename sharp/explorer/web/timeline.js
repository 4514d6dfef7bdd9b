// Moving through time.

import { h, iconButton, relabel } from "./dom.js";
import { Slider, counting } from "./slider.js";

export function timelineBar(store) {
  const { times } = store.state.about;
  const play = iconButton(
    "play",
    "Play",
    () => store.send({ do: store.state.status.playing ? "stop" : "play" }),
    "P",
  );
  const slider = new Slider(store, {
    label: "Time",
    scale: counting(0, times.length - 1),
    format: (time) => times[time],
    read: ({ context }) => context.time,
    command: (time) => ({ do: "seek", time }),
  });
  store.on("context, task", () => slider.sync());
  store.on("status", ({ status }) =>
    relabel(play, ...(status.playing ? ["pause", "Stop playing"] : ["play", "Play"])),
  );
  return h(
    ".timeline",
    {},
    play,
    slider.input,
    h(
      ".ends",
      {},
      [times[0], times.at(-1)].map((time) => h("span.hint", {}, time)),
    ),
    slider.output,
  );
}
