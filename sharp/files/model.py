"""The model file: an uncompressed .npz of plain arrays, with a JSON header that arranges them.

The names of the records below, and of their fields, are part of the format. A change to either
needs a new `FORMAT_VERSION`, and a migration from the old one.
"""

import json
import os
import warnings
import zipfile
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date, datetime
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.lib.npyio import NpzFile

from sharp.clusters.joins import Parts
from sharp.errors import ModelFileError, ShapeError
from sharp.files.atomic import replacing
from sharp.inputs.preparation import Preparation
from sharp.methods.encoder import LayoutEncoder, Rounding
from sharp.methods.exceptions import Exceptions
from sharp.methods.latent import LatentEncoder, UnitRange
from sharp.methods.noise import NoiseMap
from sharp.methods.projection import Projection
from sharp.networks.autoencoder import Autoencoder
from sharp.networks.landmarks import Landmarks
from sharp.networks.locator import Locator
from sharp.networks.perceptron import Perceptron
from sharp.networks.radial import Bumps, RadialNetwork
from sharp.shapes.contract import Shape
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.registry import find
from sharp.shaping.concave import Interior
from sharp.shaping.inverse import Anchors
from sharp.shaping.shaping import Shaping
from sharp.shaping.sketch import Sketch
from sharp.shaping.transport import TransportMap

FORMAT = "sharp-model"
FORMAT_VERSION = 1
MAX_BYTES = 2**33

_RECORDS: dict[str, Any] = {
    record.__name__: record
    for record in (
        Anchors,
        Autoencoder,
        Bumps,
        ClusterShape,
        Exceptions,
        Interior,
        Landmarks,
        LatentEncoder,
        LayoutEncoder,
        Locator,
        NoiseMap,
        Parts,
        Perceptron,
        Preparation,
        Projection,
        RadialNetwork,
        Rounding,
        Shaping,
        Sketch,
        TransportMap,
        UnitRange,
    )
}


def write_model(path: str | os.PathLike[str], content: Mapping[str, Any]) -> None:
    arrays: dict[str, Any] = {}
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": version("sharp-projection"),
        "content": _packed(content, arrays),
    }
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
    return _unpacked(header["content"], archive)


def _packed(value: Any, arrays: dict[str, Any]) -> Any:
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
            name = str(len(arrays))
            arrays[name] = value.numpy() if isinstance(value, torch.Tensor) else value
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
        case _ if is_dataclass(value) and type(value) in _RECORDS.values():
            own = {each.name: _packed(getattr(value, each.name), arrays) for each in fields(value)}
            return {"record": type(value).__name__, "fields": own}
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


def _unpacked(value: Any, archive: NpzFile) -> Any:
    match value:
        case list():
            return [_unpacked(item, archive) for item in value]
        case {"objects": items}:
            return np.fromiter(_unpacked(items, archive), dtype=object)
        case {"array": name}:
            return archive[name]
        case {"tensor": name}:
            return torch.from_numpy(archive[name])
        case {"pairs": pairs}:
            return dict(_unpacked(pairs, archive))
        case {"tuple": items}:
            return tuple(_unpacked(items, archive))
        case {"interval": items}:
            return pd.Interval(*_unpacked(items, archive))
        case {"timestamp": text}:
            return pd.Timestamp(text)
        case {"date": text}:
            return date.fromisoformat(text)
        case {"bytes": text}:
            return bytes.fromhex(text)
        case {"shape": name, "package": package, "version": saved, "options": options}:
            return _plugin(name, package, saved)(**options)
        case {"record": name, "fields": own}:
            return _RECORDS[name](**{key: _unpacked(item, archive) for key, item in own.items()})
        case dict():
            raise ValueError("unknown entry")
    return value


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
