// The page of `sharp explore`.

import { App } from "./app.js";
import { Link } from "./link.js";

const RETRY_MS = [500, 1000, 2000, 4000, 8000];
/** The server's `commands.MAX_BYTES`. It would close the socket on a longer message. */
const MAX_BYTES = 2 ** 18;

const SILENT = "sharp explore isn't answering, so this picture may be out of date.";
const CLOSED = "The connection is lost. If sharp explore is still running, reload the page.";
const REFUSED =
  "The page can't connect to sharp explore. Behind a proxy, which must pass WebSockets on, " +
  `start it with --proxy-url ${new URL(".", location.href)}`;

let socket;
const app = new App(document.getElementById("sharp"), send);
const link = new Link(app.store, () => send({ do: "ask" }), SILENT);

function send(command) {
  const text = JSON.stringify(command);
  if (new Blob([text]).size > MAX_BYTES)
    app.store.set("fault", { message: "That value is too long." });
  else if (socket.readyState === WebSocket.OPEN) socket.send(text);
}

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
  // Beside the page, wherever a proxy has put that.
  const address = new URL(`socket${location.search}`, location.href);
  socket = new WebSocket(address.href.replace(/^http/, "ws"));
  socket.binaryType = "arraybuffer";
  socket.onopen = () => (failures = 0);
  socket.onmessage = ({ data }) => {
    link.hear();
    if (!data.byteLength) return;
    app.take(data);
    // A batch counts as taken once the browser is ready to draw, which sets the sender's pace.
    requestAnimationFrame(() => send({ do: "ack" }));
  };
  socket.onclose = () => {
    link.lose(app.plot ? CLOSED : REFUSED);
    if (failures < RETRY_MS.length) setTimeout(connect, RETRY_MS[failures], failures + 1);
  };
}
connect(0);
