"""Getting messages to each page at that page's own pace.

A page is owed only the latest message on each topic, and gets more only once it has drawn what it
had. So a slow page skips frames, and a new one starts from the present state.
"""

from collections.abc import Callable
from threading import RLock
from typing import Any

from sharp.explorer.wire import encode

IN_FLIGHT = 3
"""The batches that may be on their way at once, so that a round trip doesn't set the pace."""


class Viewer:
    """One page. `send` takes a batch, and mustn't wait for the page.

    With no `credit`, it is sent nothing but answers.
    """

    def __init__(self, send: Callable[[bytes], None], credit: int) -> None:
        self._send, self._credit, self._lock = send, credit, RLock()
        self._owed: dict[str, bytes] = {}

    def tell(self, topic: str, **fields: Any) -> None:
        self.offer({topic: encode(topic, **fields)})

    def offer(self, messages: dict[str, bytes]) -> None:
        with self._lock:
            self._owed |= messages
            if self._owed and self._credit:
                self._credit -= 1
                self.answer()

    def answer(self) -> None:
        """Send what is owed. Even an empty batch tells the page that the session is there."""
        with self._lock:
            batch, self._owed = b"".join(self._owed.values()), {}
            self._send(batch)

    def acknowledge(self) -> None:
        with self._lock:
            self._credit = min(self._credit + 1, IN_FLIGHT)
            self.offer({})


class Hub:
    def __init__(self) -> None:
        self._latest: dict[str, bytes] = {}
        self._viewers: set[Viewer] = set()
        self._lock = RLock()

    def join(self, send: Callable[[bytes], None], credit: int = IN_FLIGHT) -> Viewer:
        viewer = Viewer(send, credit)
        with self._lock:
            self._viewers.add(viewer)
            viewer.offer(self._latest)
        return viewer

    def leave(self, viewer: Viewer) -> None:
        with self._lock:
            self._viewers.discard(viewer)

    def tell(self, topic: str, **fields: Any) -> None:
        """To the pages that are here now, and to no later one."""
        with self._lock:
            for viewer in self._viewers:
                viewer.tell(topic, **fields)

    def publish(self, **topics: dict[str, Any]) -> None:
        """Topics that are published together arrive together. An unchanged one isn't sent."""
        messages = {topic: encode(topic, **fields) for topic, fields in topics.items()}
        with self._lock:
            news = {k: v for k, v in messages.items() if v != self._latest.get(k)}
            self._latest |= news
            for viewer in self._viewers:
                viewer.offer(news)
