import http.client
import json
import re
import shlex
import signal
import subprocess
import sys
import tomllib
from pathlib import Path
from queue import Queue
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from explorer_client import PATIENCE_SECONDS, QUICK, bits, decode, flowers, seasons
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

import sharp
from benchmarks.explorer_browser import served
from sharp.cli import main
from sharp.explorer.arrays import source_of
from sharp.explorer.commands import MAX_BYTES
from sharp.explorer.server import listen
from sharp.explorer.session import Session


@pytest.fixture(scope="module")
def server():
    with served(Session(source_of(flowers(30).iloc[:, :3]), QUICK)) as server:
        yield server


def get(address, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc, timeout=PATIENCE_SECONDS)
    connection.request("GET", f"/?{parts.query}", headers=headers)
    return connection.getresponse()


def socket_at(address, **settings):
    address = address.replace("http", "ws").replace("/?", "/socket?")
    return connect(address, proxy=None, open_timeout=PATIENCE_SECONDS, max_size=None, **settings)


def answer(socket, topic, *commands):
    for command in commands:
        socket.send(json.dumps(command))
    while True:
        batch = socket.recv(PATIENCE_SECONDS)
        socket.send('{"do": "ack"}')
        if found := [message for message in decode(batch) if message["topic"] == topic]:
            return found[0]


def test_it_listens_on_loopback_only():
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize("query", ["", "token=", "token=wrong", "token=%C3%A9", "ticket="])
def test_nothing_is_served_without_the_token(server, query):
    address = f"{server.address.split('?')[0]}?{query}"
    assert get(address).status == 403
    with pytest.raises(InvalidStatus, match="403"):
        socket_at(address)


def test_host_and_origin_must_be_the_servers_own(server):
    own = urlsplit(server.address).netloc
    assert get(server.address, Host="localhost:9000").status == 200
    assert get(server.address, Host="localhost.example.test").status == 403
    for origin in ("http://example.test", "http://127.0.0.1", "null"):
        with pytest.raises(InvalidStatus, match="403"):
            socket_at(server.address, origin=origin)
    with socket_at(server.address, origin=f"http://{own}") as socket:
        assert answer(socket, "about")["count"] == 30


def test_a_proxy_is_let_in_only_if_it_was_named_and_with_the_token(server):
    origin, query = "https://hub.example.test", urlsplit(server.address).query
    refused = get(server.address, Host="hub.example.test")
    assert (refused.status, b"--proxy-url" in refused.read()) == (403, True)
    with pytest.raises(InvalidStatus, match="403"):
        socket_at(server.address, origin=origin)

    session = Session(source_of(flowers(30).iloc[:, :3]), QUICK)
    with served(session, "https://Hub.example.test:443/proxy/{port}") as behind:
        port, own = re.fullmatch(rf"{origin}/proxy/(\d+)/\?(.+)", behind.address).groups()
        local = f"http://127.0.0.1:{port}/?{own}"
        assert get(local, Host="hub.example.test").status == 200
        assert get(local.replace(own, query), Host="hub.example.test").status == 403
        assert get(local, Host="other.example.test").status == 403
        with socket_at(local, origin=origin) as socket:
            assert answer(socket, "about")["count"] == 30
        for other in ("http://hub.example.test", f"{origin}:8443", "https://other.example.test"):
            with pytest.raises(InvalidStatus, match="403"):
                socket_at(local, origin=other)


def test_the_browser_gets_a_ticket_that_works_once(server, monkeypatch):
    opened = Queue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    server.open_browser()
    address = opened.get(timeout=PATIENCE_SECONDS)
    assert urlsplit(server.address).query not in address
    assert server.address.endswith(get(address).headers["Location"])
    assert get(address).status == 403


def test_an_oversized_message_ends_only_its_own_connection(server):
    with socket_at(server.address) as other, socket_at(server.address) as socket:
        with pytest.raises(ConnectionClosedError):
            answer(socket, "fault", {"do": "find", "text": "x" * MAX_BYTES})
        assert answer(other, "row", {"do": "row", "item": 2})["card"]["title"] == "Row 2"


def test_a_taken_port_is_named(capsys):
    with listen(0) as taken:
        port = str(taken.getsockname()[1])
        assert main(["explore", "--port", port, "--no-browser"]) == 1
    assert f"Port {port} is taken" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--time year", "--time needs --id"),
        ("--id nam --time year", "Did you mean 'name'"),
        ("--id kind --time year", "more than once at"),
        ("--label leaf", "continuous target"),
        ("--n-components 3", "two dimensions"),
        ("--shape blob", "Unknown shape"),
        ("--port 70000", "no port 70000"),
        ("--proxy-url hub.example.test", "such as https://"),
    ],
)
def test_the_command_names_what_is_wrong(flags, cause, tmp_path, capsys):
    seasons().assign(leaf=np.linspace(0, 1, 236)).to_csv(tmp_path / "in.csv", index=False)
    assert main(["explore", str(tmp_path / "in.csv"), "--no-browser", *flags.split()]) == 1
    assert cause in capsys.readouterr().err


def test_the_command_serves_a_file_and_its_exports_feed_the_other_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = flowers(60)
    table.loc[4, "leaf"] = np.nan
    table.to_csv("my plants.2007.csv", index=False)
    flags = ["my plants.2007.csv", "--label", "kind", "--id", "name", "--no-browser"]
    command = [Path(sys.executable).with_name("sharp"), "explore", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = next(filter(None, (re.search(r"http\S+", it) for it in process.stdout)))[0]
            with socket_at(address) as socket:
                card = answer(socket, "row", {"do": "row", "item": 4})["card"]
                assert (card["title"], card["features"][1][:2]) == ("plant 4", ["leaf", ""])
                socket.send(json.dumps({"do": "weigh", "features": bits([1, 0, 0]), "weight": 3}))
                for kind in ("config", "model"):
                    file = answer(socket, f"file {kind}", {"do": "export", "kind": kind})
                    Path(file["name"]).write_bytes(file["bytes"])
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0

    config = Path("my plants.2007.sharp.toml").read_text()
    assert tomllib.loads(config)["feature_weights"] == {"stem": 3}
    _, _, *arguments = shlex.split(config.splitlines()[0])
    assert main([*arguments, "-o", "again.csv", "--model", "again.sharp"]) == 0
    assert sharp.load("again.sharp").feature_weights == {"stem": 3}
    assert (
        main(["transform", "my plants.2007.sharp", "my plants.2007.csv", "-o", "placed.csv"]) == 0
    )
    assert len(pd.read_csv("placed.csv")) == 60
