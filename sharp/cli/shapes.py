"""The commands for shapes: listing them, starting a plugin, and checking one."""

import inspect
import json
import re
import textwrap
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from string import Template

from pydantic.fields import FieldInfo

from sharp.shapes.contract import CONTRACT, Param
from sharp.shapes.registry import Broken, Provided, find, survey

TEMPLATES = {
    "pyproject.toml": "pyproject.toml.in",
    "README.md": "README.md.in",
    "src/$module/__init__.py": "shape.py.in",
    "tests/test_$module.py": "test.py.in",
}


def shapes() -> int:
    provided, broken = survey()
    for name, each in provided.items():
        try:
            description = _description(each)
        except Exception as error:  # the plugin's own code has run
            broken.append(Broken(name, each.package, f"{type(error).__name__}: {error}"))
        else:
            print(description, end="\n\n")
    if broken:
        print("Broken plugins:")
    for fault in broken:
        print(f"  {fault.name} ({fault.package}):", *fault.reason.split())
    return 0


def new_shape(name: str) -> int:
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise ValueError(
            f"{name!r} can't name a shape. Use lower-case letters, digits and single hyphens, "
            "with a letter first."
        )
    folder = Path(f"sharp-shape-{name}")
    if (taken := survey()[0].get(name)) and taken.package != folder.name:
        raise ValueError(f"{taken.package} already provides a shape named {name!r}.")
    if folder.exists():
        raise ValueError(f"{folder} already exists, and won't be overwritten.")
    words = re.split("[-_]", name)
    names = {
        "name": name,
        "module": "_".join(["sharp_shape", *words]),
        "cls": "".join(word.capitalize() for word in words) + "Shape",
        "contract": CONTRACT,
    }
    for target, source in TEMPLATES.items():
        text = (files("sharp.cli") / "shape_template" / source).read_text("utf-8")
        path = folder / Template(target).substitute(names)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template(text).substitute(names), "utf-8")
    print(
        f"Wrote {folder}. The shape is in src/{names['module']}/__init__.py. Next:\n"
        f'  pip install --editable "./{folder}[test]"\n'
        f"  sharp check-shape {name}"
    )
    return 0


def check_shape(name: str, options: str | None = None) -> int:
    from sharp.testing import checks
    from sharp.testing.probing import leaving_no_files

    shape = find(name).shape(**_parsed(options or "{}"))
    with leaving_no_files():
        results = [_passes(check) for check in checks(shape)]
    print(f"{shape.name}: {sum(results)} of {len(results)} checks passed.")
    return 0 if all(results) else 1


def _passes(check: Callable[[], None]) -> bool:
    try:
        check()
    except Exception as error:
        kind = "" if isinstance(error, AssertionError) else f"{type(error).__name__}: "
        notes = [it for it in getattr(error, "__notes__", []) if it.startswith("Parameters")]
        print(f"FAILED  {check}")
        print(textwrap.indent("\n".join([f"{kind}{error}", *notes]), " " * 8))
        return False
    print(f"ok      {check}", flush=True)
    return True


def _parsed(options: str) -> dict[str, object]:
    try:
        parsed = json.loads(options)
    except json.JSONDecodeError:
        parsed = None
    if not isinstance(parsed, dict):
        raise ValueError(
            f"""--options takes a JSON object, as in '{{"rotate": true}}': {options}"""
        )
    return parsed


def _description(provided: Provided) -> str:
    shape, options = provided.shape, provided.shape.options()
    if any(option.is_required() for option in options.values()):
        params = ["as its options decide"]
    else:
        dims = 2 if 2 in shape.dimensions else shape.dimensions[0]
        params = [_param(param) for param in shape().params(dims)]
    rows = {
        "dimensions": [str(dims) for dims in shape.dimensions],
        "options": [_option(name, option) for name, option in options.items()],
        "parameters": params,
        "regularizers": [f"{name}={weight:g}" for name, weight in shape.regularizers().items()],
    }
    return "\n".join(
        [
            f"{shape.name}  ({f'{provided.package} {provided.version}'.strip()})",
            *(f"  {line}" for line in inspect.cleandoc(shape.__doc__ or "").splitlines()[:1]),
            *(f"  {title + ':':14}{', '.join(items) or 'none'}" for title, items in rows.items()),
        ]
    )


def _option(name: str, option: FieldInfo) -> str:
    if option.is_required():
        return f"{name} (required)"
    return f"{name}={option.get_default(call_default_factory=True)!r}"


def _param(param: Param) -> str:
    return param.name + f"[{param.size}]" * (param.size > 1) + " (frozen)" * param.frozen
