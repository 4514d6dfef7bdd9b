"""A page's side of a session, without a browser."""

import base64
import json
import struct
import time

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs

PATIENCE_SECONDS = 300
QUICK = {"shape": "square", "effort": 0.3, "random_state": 0}
FEATURES = ["stem", "leaf", "petal"]
MARKUP = "<img src=x onerror=window.ran=1>"


def flowers(count=150):
    """Only `petal` tells the kind named by `MARKUP` from the others."""
    X, y = make_blobs(count, centers=[[0, 0, 0], [9, 0, 0], [4, 0, 14]], random_state=0)
    table = pd.DataFrame(X, columns=["stem", "leaf", "petal"])
    kinds = np.array(["rose", "=1+1", MARKUP])[y]
    return table.assign(kind=kinds, name=[f"plant {number}" for number in range(count)])


def seasons():
    """Four years, out of order. Plant 0 leaves after the second, and plant 1 comes in the third."""
    first = flowers(60)
    years = [first.assign(year=2000 + age, stem=first["stem"] + 0.4 * age) for age in (2, 0, 1, 3)]
    table = pd.concat(years, ignore_index=True)
    away = table["name"] == np.where(table["year"] > 2001, "plant 0", "plant 1")
    return table[~away].reset_index(drop=True)


def decode(batch):
    while batch:
        total, head = struct.unpack_from("<II", batch)

        def with_array(value, body=batch[8 + head : total]):
            if "$array" not in value:
                return value
            kind, offset, count = value["$array"]
            return np.frombuffer(body, kind, count, offset)

        yield json.loads(batch[8 : 8 + head], object_hook=with_array)
        batch = batch[total:]


def bits(mask):
    return base64.b64encode(np.packbits(np.array(mask, bool), bitorder="little")).decode()


class Client:
    """`state` holds the latest message on each topic that has been taken from `inbox`."""

    def __init__(self, session):
        self.session, self.state, self.inbox = session, {}, []
        self.viewer = session.hub.join(self.inbox.append)
        self.take()

    def send(self, do, **fields):
        self.session.receive(self.viewer, json.dumps({"do": do, **fields}))

    def take(self):
        while self.inbox:
            self.state |= {message["topic"]: message for message in decode(self.inbox.pop(0))}
            self.send("ack")

    def until(self, test):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.take() or not test(self.state):
            assert time.monotonic() < deadline, self.state.get("fault")
            time.sleep(0.005)
        return self

    def answer(self, topic, do, **fields):
        self.state.pop(topic, None)
        self.send(do, **fields)
        return self.until(lambda state: topic in state).state[topic]

    def do(self, do, **fields):
        """Commands are done in turn, so this one is done once a later one has been answered."""
        self.send(do, **fields)
        self.answer("inverse", "invert", at=[0, 0])
        with self.session.held():
            self.take()
        return self

    def rest(self):
        return self.until(lambda state: state["status"]["settled"] and not state["status"]["task"])

    def export(self, kind, folder):
        file = self.answer(f"file {kind}", "export", kind=kind)
        (folder / file["name"]).write_bytes(file["bytes"])
        return folder / file["name"]

    @property
    def positions(self):
        return self.state["frame"]["positions"].reshape(-1, 2)
