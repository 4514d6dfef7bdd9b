"""The front end's modules as one, since a widget and a standalone page can't fetch files.

Modules in `web/` may use only `import { a, b } from "./name.js";`, and `export` before a
declaration. The style sheet `name.css` is imported as the text `nameCss`.
"""

import base64
import hashlib
import html
import json
import re
from functools import cache
from importlib.resources import files

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w-]+\.\w+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async )?(?:function|class|const) (\w+))", re.MULTILINE)
_PAGE_STYLE = "html, body, #sharp { height: 100%; margin: 0; color-scheme: light dark }"
_ICON = (
    "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'%3E"
    "%3Cpath d='M2 13h9v9H2z' fill='%233f90da'/%3E%3Cpath d='m12 1 6 10H6z' fill='%23ffa90e'/%3E"
    "%3Ccircle cx='17.5' cy='17.5' r='5' fill='%23bd1f01'/%3E%3C/svg%3E"
)


@cache
def script(entry: str) -> str:
    """Runs this module and those that it needs. Its exports are in `modules[entry]`."""
    wrapped: dict[str, str] = {}

    def add(name: str) -> None:
        if name in wrapped:
            return
        text = (files("sharp.explorer") / "web" / name).read_text("utf-8")
        if name.endswith(".css"):
            text = f"export const {name.removesuffix('.css')}Css = {json.dumps(text)};"
        for _, needed in _IMPORT.findall(text):
            add(needed)
        body = _IMPORT.sub(r'const \1 = modules["\2"];', _EXPORT.sub("", text))
        exports = ", ".join(_EXPORT.findall(text))
        wrapped[name] = f'modules["{name}"] = (() => {{\n{body}\nreturn {{ {exports} }};\n}})();\n'

    add(entry)
    return "const modules = {};\n" + "".join(wrapped.values())


def document(title: str, entry: str, *, connect: str = "'none'", messages: bytes = b"") -> str:
    """A page that may run only this script, and reach only `connect`."""
    code = script(entry)
    policy = (
        f"default-src 'none'; script-src {_digest(code)}; style-src {_digest(_PAGE_STYLE)}; "
        f"img-src data:; connect-src {connect}; base-uri 'none'; form-action 'none'"
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{html.escape(title)} · ShaRP</title>
<link rel="icon" href="{_ICON}">
<style>{_PAGE_STYLE}</style>
<div id="sharp"><noscript>This page needs JavaScript.</noscript></div>
<script type="text/plain" id="messages">{base64.b64encode(messages).decode()}</script>
<script type="module">{code}</script>
</html>
"""


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
