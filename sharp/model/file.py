"""The model file: an uncompressed .npz of plain arrays, with a JSON header that arranges them.

The header lists the model's steps, each as {"op": name, "fields": …, "inputs": …, "outputs": …}.
A new operator needs no new version of the format. Any other change to what is written does, and a
migration like that in `format1.py`.
"""

import json
import os
import warnings
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from datetime import date, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.lib.npyio import NpzFile

from sharp.atomic import replacing
from sharp.data.categories import Categories
from sharp.data.documents import Sentences, Words
from sharp.data.encoding import Encoding, Unused
from sharp.errors import ModelFileError, ShapeError
from sharp.model import format1
from sharp.model.model import AnchorSeeds, Model, Skeleton
from sharp.model.operators import OPERATORS
from sharp.model.program import Step
from sharp.shapes.contract import Shape
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.registry import find

FORMAT = "sharp-model"
FORMAT_VERSION = 2
MAX_BYTES = 2**33

_RECORDS: dict[str, Any] = {
    "anchor_seeds": AnchorSeeds,
    "categories": Categories,
    "cluster_shape": ClusterShape,
    "encoding": Encoding,
    "model": Model,
    "sentences": Sentences,
    "skeleton": Skeleton,
    "unused": Unused,
    "words": Words,
}
_TAGS = {kind: {"op": name} for name, kind in OPERATORS.items()} | {
    kind: {"record": name} for name, kind in _RECORDS.items()
}

Arrays = dict[int, tuple[str, Any]]
"""Each array with its name in the file, by `id`, so that a shared one is written once."""


def write_model(path: str | os.PathLike[str], content: Mapping[str, Any]) -> None:
    found: Arrays = {}
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": version("sharp-projection"),
        "content": _packed(content, found),
    }
    arrays: dict[str, Any] = {name: np.asarray(values) for name, values in found.values()}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def read_model(path: str | os.PathLike[str]) -> dict[str, Any]:
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            with NpzFile(file, allow_pickle=False) as archive:
                return _read(archive)
        except (ModelFileError, ShapeError) as error:
            raise ModelFileError(f"Can't open {path}: {error}") from None
        except Exception as error:  # damaged bytes fail in more ways than can be listed
            raise ModelFileError(f"{path} is damaged, or isn't a ShaRP model.") from error


def _read(archive: NpzFile) -> dict[str, Any]:
    assert archive.zip is not None
    if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
        raise ModelFileError(f"it is larger than the limit of {MAX_BYTES // 2**30} GiB.")
    # A compressed member could unpack to any size.
    if any(member.compress_type != zipfile.ZIP_STORED for member in archive.zip.infolist()):
        raise ValueError("compressed member")
    if archive.zip.testzip() is not None:
        raise ValueError("wrong checksum")
    header = json.loads(archive["header"].tobytes())
    if header["format"] != FORMAT:
        raise ValueError("another format")
    if header["format_version"] > FORMAT_VERSION:
        raise ModelFileError(
            f"it has format version {header['format_version']}, which is newer than this "
            f"release's {FORMAT_VERSION}. Upgrade sharp-projection."
        )
    arrays = {name: archive[name] for name in archive}
    if header["format_version"] == 1:
        return format1.migrated(_Reader(arrays, format1.old_record).unpacked(header["content"]))
    reader = _Reader(arrays, lambda kind, own: _RECORDS[kind](**own))
    return reader.unpacked(header["content"])


def _packed(value: Any, arrays: Arrays) -> Any:
    """JSON for the value, with its arrays moved to `arrays`."""
    match value:
        case np.generic() if value.dtype.kind not in "mM":
            return _packed(value.item(), arrays)
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [_packed(item, arrays) for item in value]
        case np.ndarray() if value.dtype == object:
            return {"objects": _packed(value.tolist(), arrays)}
        case np.ndarray() | torch.Tensor():
            name, _ = arrays.setdefault(id(value), (str(len(arrays)), value))
            return {"tensor" if isinstance(value, torch.Tensor) else "array": name}
        case Mapping():
            return {"pairs": [_packed(list(pair), arrays) for pair in value.items()]}
        case tuple():
            return {"tuple": _packed(list(value), arrays)}
        case pd.Interval():
            return {"interval": _packed([value.left, value.right, value.closed], arrays)}
        case date():
            return {"timestamp" if isinstance(value, datetime) else "date": value.isoformat()}
        case bytes():
            return {"bytes": value.hex()}
        case Shape():
            return _packed_shape(type(value)) | {
                "options": value.model_dump(mode="json", round_trip=True)
            }
        case type() if issubclass(value, Shape):
            return _packed_shape(value) | {"options": {}}
        case Step():
            names = {"inputs": value.inputs, "outputs": value.outputs}
            return _packed(value.operator, arrays) | names
        case _ if is_dataclass(value) and type(value) in _TAGS:
            own = {each.name: _packed(getattr(value, each.name), arrays) for each in fields(value)}
            return _TAGS[type(value)] | {"fields": own}
    raise ModelFileError(
        f"Can't save {value!r}: labels and options must be numbers, text, dates or intervals."
    )


def _packed_shape(shape: type[Shape]) -> dict[str, Any]:
    try:
        provided = find(shape.name)
    except ShapeError:
        provided = None
    if provided is None or provided.shape.__qualname__ != shape.__qualname__:
        raise ModelFileError(
            f"Can't save: the file couldn't be opened again, as no plugin provides "
            f"{shape.__name__} under the name {shape.name!r}. "
            f"Call sharp.register({shape.__name__}) first."
        )
    return {"shape": shape.name, "package": provided.package, "version": provided.version}


class _Reader:
    """`record` builds a record from its kind and its fields."""

    def __init__(self, arrays: dict[str, Any], record: Callable[[str, Any], Any]) -> None:
        self._arrays, self._record = arrays, record
        self._tensor = cache(lambda name: torch.from_numpy(arrays[name]))

    def unpacked(self, value: Any) -> Any:
        match value:
            case list():
                return [self.unpacked(item) for item in value]
            case {"objects": items}:
                return np.fromiter(self.unpacked(items), dtype=object)
            case {"array": name}:
                return self._arrays[name]
            case {"tensor": name}:
                return self._tensor(name)
            case {"pairs": pairs}:
                return dict(self.unpacked(pairs))
            case {"tuple": items}:
                return tuple(self.unpacked(items))
            case {"interval": items}:
                return pd.Interval(*self.unpacked(items))
            case {"timestamp": text}:
                return pd.Timestamp(text)
            case {"date": text}:
                return date.fromisoformat(text)
            case {"bytes": text}:
                return bytes.fromhex(text)
            case {"shape": name, "package": package, "version": saved, "options": options}:
                return _plugin(name, package, saved)(**options)
            case {"inputs": inputs, "outputs": outputs, **operator}:
                return Step(self.unpacked(operator), tuple(inputs), tuple(outputs))
            case {"op": name} if name not in OPERATORS:
                raise ModelFileError(
                    f"it needs the operator {name!r}, which is newer than this release. "
                    "Upgrade sharp-projection."
                )
            case {"op": name, "fields": own}:
                return OPERATORS[name](**self._fields(own))
            case {"record": name, "fields": own}:
                return self._record(name, self._fields(own))
            case dict():
                raise ValueError("unknown entry")
        return value

    def _fields(self, packed: dict[str, Any]) -> dict[str, Any]:
        return {name: self.unpacked(item) for name, item in packed.items()}


def _plugin(name: str, package: str, saved: str) -> type[Shape]:
    try:
        provided = find(name)
    except ShapeError as error:
        remedy = f"Install {package} (it was {saved})" if saved else "Call sharp.register with it"
        raise ModelFileError(f"it needs the shape {name!r}. {remedy}. {error}") from None
    if provided.version != saved:
        warnings.warn(
            f"The model was saved with {name!r} from {package} {saved}, and this is "
            f"{provided.package} {provided.version}. A transport model keeps its positions; "
            "a variational one moves if the shape's sampler has changed.",
            stacklevel=1,
        )
    return provided.shape
