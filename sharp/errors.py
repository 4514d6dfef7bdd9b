"""Errors and warnings, and the wording that their messages share."""

import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 80


class ShapeError(ValueError):
    """A shape is unknown, broken, or can't do what was asked."""


class ModelFileError(ValueError):
    """A model can't be written to a file, or read from one."""


class MissingExtraError(ImportError):
    """A feature needs a library that the base install leaves out."""


class LabelWarning(UserWarning):
    """The data doesn't bear the labels out, so the plot doesn't show them as given."""


class ColumnWarning(UserWarning):
    """A column of a data frame was left out, or some of its numbers were read as missing."""


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def listing(items: Iterable[object], limit: int = 20) -> str:
    names = [repr(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest or "none"


def unknown(kind: str, name: object, valid: Iterable[object]) -> str:
    """Say that there is no such name, and which names there are."""
    valid = list(valid)
    spelled = {str(choice).lower(): choice for choice in valid}
    close = get_close_matches(str(name).lower(), spelled, n=1)
    hint = f" Did you mean {spelled[close[0]]!r}?" if close else ""
    return f"Unknown {kind} {name!r}.{hint} Available: {listing(valid)}."


def invalid(error: "ValidationError") -> str:
    """One sentence for each value that pydantic refused."""
    reasons: dict[str, list[str]] = {}
    for fault in error.errors():
        subject = f"{fault['loc'][0]}={_BRIEF.repr(fault['input'])}" if fault["loc"] else "options"
        reason = fault["msg"].removeprefix("Input should be ").removeprefix("Value error, ")
        reasons.setdefault(subject, []).append(reason)
    return " ".join(
        f"Invalid {subject}: expected {' or '.join(why)}." for subject, why in reasons.items()
    )


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import in the block into a message that names the install command."""
    try:
        yield
    except ImportError as error:
        from importlib.metadata import requires  # slow to import, and `sharp --help` is quick

        # The libraries are named, since that works however ShaRP itself was installed.
        marked = (line.partition(";") for line in requires("sharp-projection") or [])
        wanted = [f'"{library.strip()}"' for library, _, marker in marked if f"'{extra}'" in marker]
        raise MissingExtraError(
            f"This needs the {extra!r} extra. Install it with: pip install {' '.join(wanted)}"
        ) from error
