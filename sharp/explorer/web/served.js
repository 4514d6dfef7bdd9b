// The page of `sharp explore`.

import { App } from "./app.js";

const RETRY_MS = [500, 1000, 2000, 4000, 8000];
/** The server's `commands.MAX_BYTES`. It would close the socket on a longer message. */
const MAX_BYTES = 2 ** 18;

let socket;
const app = new App(document.getElementById("sharp"), (command) => {
  const text = JSON.stringify(command);
  if (new Blob([text]).size > MAX_BYTES)
    app.store.set("fault", { message: "That value is too long." });
  else if (socket.readyState === WebSocket.OPEN) socket.send(text);
});

// The session keeps the projection over a reload. How this tab looks at it is the tab's own.
const kept = JSON.parse(sessionStorage.getItem(location.search));
let restored = !kept;
app.store.on("frame", () => {
  if (restored) return;
  restored = true;
  app.store.set("look", kept.look);
  if (!kept.camera.following) Object.assign(app.plot.camera, kept.camera);
});
addEventListener("pagehide", () => {
  if (!app.plot) return;
  const { x, y, scale, following } = app.plot.camera;
  sessionStorage.setItem(
    location.search,
    JSON.stringify({ look: app.store.state.look, camera: { x, y, scale, following } }),
  );
});

function connect(failures) {
  socket = new WebSocket(`ws://${location.host}/socket${location.search}`);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => ((failures = 0), app.store.set("link", { lost: null }));
  socket.onmessage = ({ data }) => app.take(data);
  socket.onclose = () => {
    app.store.set("link", {
      lost: "The connection is lost. If sharp explore is still running, reload the page.",
    });
    if (failures < RETRY_MS.length) setTimeout(connect, RETRY_MS[failures], failures + 1);
  };
}
connect(0);
