"""Draw the pictures of the live-steering tutorials, by running the tutorials' own code."""

import re
from pathlib import Path

HERE = Path(__file__).parent

for name in ("correlation", "sensitivity", "class-knowledge", "tracking"):
    page = (HERE.parent / "tutorials" / f"{name}.md").read_text("utf-8")
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    names["figure"].savefig(HERE / f"live-{name}.png", dpi=80)
