"""A MkDocs hook that turns LaTeX into MathML, which browsers typeset without a script."""

import html
import re

from latex2mathml.converter import convert

# What pymdownx.arithmatex makes of $...$ and $$...$$.
EQUATION = re.compile(r'(<(span|div) class="arithmatex">)\\[(\[](.*?)\\[)\]](?=</\2>)', re.DOTALL)


def typeset(match):
    opening, tag, latex = match.groups()
    return opening + convert(html.unescape(latex), display="block" if tag == "div" else "inline")


def on_page_content(content, **_):
    return EQUATION.sub(typeset, content)
