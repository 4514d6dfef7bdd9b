"""The explorer's page and its WebSocket, served on this machine alone."""

import asyncio
import errno
import secrets
import socket
import webbrowser
from threading import Thread
from typing import TYPE_CHECKING

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket

from sharp.explorer.access import LOOPBACK, Proxy, refusal
from sharp.explorer.bundle import document
from sharp.explorer.commands import MAX_BYTES

if TYPE_CHECKING:
    from sharp.explorer.session import Session

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def listen(port: int) -> socket.socket:
    """Port 0 takes any free one."""
    if not 0 <= port < 2**16:
        raise ValueError(f"There is no port {port}: they go up to 65535.")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = "is taken" if error.errno == errno.EADDRINUSE else f"is refused ({error.strerror})"
        raise OSError(
            f"Port {port} {cause}. Choose another, or leave out --port to take any free one."
        ) from None


class Server:
    def __init__(
        self, session: "Session", listener: socket.socket, proxy: Proxy | None = None
    ) -> None:
        self._session, self._listener, self._proxy = session, listener, proxy
        self._token = secrets.token_urlsafe(24)
        self._ticket: str | None = None
        self._root = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        root = self._root if proxy is None else proxy.origin + proxy.path
        self.address = f"{root}?token={self._token}"
        # Some proxies take their own path off a request, and others leave it on.
        routes = [WebSocketRoute("/{_:path}socket", self._socket), Route("/{_:path}", self._page)]
        app = Starlette(routes=routes)
        config = uvicorn.Config(
            app,
            ws="websockets-sansio",
            ws_max_size=MAX_BYTES,
            ws_per_message_deflate=False,
            proxy_headers=False,
            lifespan="off",
            log_config=None,
            log_level="error",
            timeout_graceful_shutdown=2,
        )
        self._uvicorn = uvicorn.Server(config)

    def open_browser(self) -> None:
        """Other users can read a command line, so the browser's holds a ticket that works once."""
        self._ticket = secrets.token_urlsafe(24)
        address = f"{self._root}?ticket={self._ticket}"
        Thread(target=webbrowser.open, args=[address], daemon=True).start()

    def run(self) -> None:
        """Until `stop`, or an interrupt."""
        try:
            self._uvicorn.run([self._listener])
        finally:
            self._session.close()

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    async def _page(self, request: Request) -> Response:
        if self._ticket is not None and not refusal(request, "ticket", self._ticket, None):
            self._ticket = None
            return RedirectResponse(f"/?token={self._token}", headers=HEADERS)
        if advice := refusal(request, "token", self._token, self._proxy):
            return PlainTextResponse(advice, 403, HEADERS)
        page = document(self._session.source.title, "served.js", connect="'self'")
        return HTMLResponse(page, headers=HEADERS)

    async def _socket(self, page: WebSocket) -> None:
        if refusal(page, "token", self._token, self._proxy):
            await page.close(1008)
            return
        await page.accept()
        # It stays short, because the viewer sends only as many batches as the page has taken.
        batches: asyncio.Queue[bytes] = asyncio.Queue()
        loop, hub = asyncio.get_running_loop(), self._session.hub

        def send(batch: bytes) -> None:
            loop.call_soon_threadsafe(batches.put_nowait, batch)

        viewer = hub.join(send)
        sending = asyncio.create_task(_forward(batches, page))
        try:
            while (message := await page.receive())["type"] != "websocket.disconnect":
                self._session.receive(viewer, message.get("text"))
        finally:
            hub.leave(viewer)
            sending.cancel()
            await asyncio.gather(sending, return_exceptions=True)


async def _forward(batches: asyncio.Queue[bytes], page: WebSocket) -> None:
    while True:
        await page.send_bytes(await batches.get())
