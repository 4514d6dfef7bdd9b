"""Messages for the page, as bytes. `web/wire.js` reads them.

A message is its own length and that of its JSON, as two little-endian 32-bit integers, then the
JSON, then the arrays that the JSON refers to. Each part is padded to 8 bytes. A batch is several
messages, one after the other.
"""

import json
import struct
from typing import Any

import numpy as np

ALIGNMENT = 8


def encode(topic: str, **fields: Any) -> bytes:
    body = bytearray()

    def reference(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        found = {"$array": [value.dtype.name, len(body), value.size]}
        body.extend(_padded(value.astype(value.dtype.newbyteorder("<")).tobytes()))
        return found

    text = json.dumps({"topic": topic, **fields}, default=reference, allow_nan=False)
    head = _padded(text.encode())
    return struct.pack("<II", 8 + len(head) + len(body), len(head)) + head + body


def _padded(part: bytes) -> bytes:
    return part + b" " * (-len(part) % ALIGNMENT)
