"""Who may open the page and its socket: the holder of the token, at an address of the user's."""

import secrets
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

LOOPBACK = "127.0.0.1"
HOSTS = (LOOPBACK, "localhost")
USUAL_PORTS = {"http": 80, "https": 443}
NO_TOKEN = "Open the whole address that `sharp explore` printed, with its token."
ELSEWHERE = (
    "This isn't an address of `sharp explore`. If it is that of your proxy, start the command "
    "again with --proxy-url and this address."
)


@dataclass(frozen=True)
class Proxy:
    """Where the user's proxy serves the page. `origin` is spelled as a browser sends it."""

    host: str
    origin: str
    path: str

    @classmethod
    def at(cls, url: str, port: int) -> Self:
        """`{port}` in the URL stands for the server's own."""
        parts = urlsplit(url.replace("{port}", str(port)))
        if parts.scheme not in USUAL_PORTS or not parts.hostname or parts.query or parts.fragment:
            raise ValueError(
                "--proxy-url must be the address at which the proxy serves the page, such as "
                f"https://hub.example.org/user/me/proxy/{{port}}/, not {url!r}."
            )
        netloc = parts.netloc.rpartition("@")[2].lower()
        origin = f"{parts.scheme}://{netloc}".removesuffix(f":{USUAL_PORTS[parts.scheme]}")
        return cls(parts.hostname, origin, parts.path.rstrip("/") + "/")


def refusal(request: HTTPConnection, name: str, secret: str, proxy: Proxy | None) -> str | None:
    """Host is checked against DNS rebinding. Any port will do, for SSH's forwarding."""
    host, given = request.headers.get("host", "").lower(), request.query_params.get(name, "")
    # Some proxies pass the browser's Host on, and others give their own.
    origins = [f"http://{host}"] * (host.split(":")[0] in HOSTS)
    if proxy is not None and host.split(":")[0] in (*HOSTS, proxy.host):
        origins.append(proxy.origin)
    if not origins or request.headers.get("origin", origins[0]) not in origins:
        return ELSEWHERE
    return None if secrets.compare_digest(given.encode(), secret.encode()) else NO_TOKEN
