"""ShaRP and plugins as users get them: as wheels, in an environment of their own."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution, distributions
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pytest
from packaging.requirements import Requirement
from sklearn.datasets import load_iris

import sharp
from sharp.cli.shapes import new_shape

ROOT = Path(__file__).parents[2]
# Several commands share a process, since each new one spends seconds on importing torch.
COMMANDS = """
import sys, sharp.cli
assert sharp.__file__.startswith(sys.prefix)
for line in sys.argv[1:]:
    program, *arguments = line.split()
    status = (sharp.cli if program == "sharp" else __import__(program)).main(arguments)
    print(f"{line} -> {int(status)}")
"""
HEXAGON_FITS = [
    "sharp project iris.csv --shape hexagon -o named.csv",
    "sharp project iris.csv --config sharp.toml -o configured.csv",
]


class Environment:
    """It holds only what its wheels ask for. That is borrowed from here, so nothing is fetched."""

    def __init__(self, home):
        self.home, self._borrowed = home, set()
        venv.create(home / "env")
        paths = sysconfig.get_paths("venv", {"base": home / "env", "platbase": home / "env"})
        self.python = Path(paths["scripts"], Path(sys.executable).name)
        self.site = Path(paths["purelib"])
        self.borrow(["pip"])

    def borrow(self, requirements, extra=""):
        for wanted in map(Requirement, requirements or []):
            if wanted.marker and not wanted.marker.evaluate({"extra": extra}):
                continue
            ours = wanted.name.startswith("sharp")
            found = self._own(wanted.name) if ours else distribution(wanted.name)
            for each in {"", *wanted.extras}:
                if (found.name, each) not in self._borrowed:
                    self._borrowed.add((found.name, each))
                    self._link(found)
                    self.borrow(found.requires, each)

    def _own(self, name):
        (found,) = distributions(name=name, path=[str(self.site)])
        return found

    def _link(self, library):
        for top in set(re.findall(r"(?m)^[^/,]+", library.read_text("RECORD"))):
            if top != "__pycache__" and not (self.site / top).exists():
                (self.site / top).symlink_to(library.locate_file(top))

    def install(self, *projects, extra=""):
        for project in projects:
            build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", self.home]
            subprocess.run(build, cwd=project, check=True)
        wheels = list(self.home.glob("*.whl"))
        self.pip("install", "--no-index", "--no-deps", *wheels)
        for wheel in wheels:
            self.borrow([f"{wheel.name.split('-')[0]}[{extra}]"])
            wheel.unlink()

    def start(self, *arguments):
        return subprocess.Popen(
            [self.python, *arguments],
            cwd=self.home,
            env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *arguments, status=0):
        with self.start(*arguments) as process:
            output = process.stdout.read()
        assert process.returncode == status, output
        return output

    def commands(self, statuses):
        output = self.run("-c", COMMANDS, *statuses)
        assert all(f"{line} -> {status}\n" in output for line, status in statuses.items()), output
        return output

    def pip(self, *arguments):
        self.run("-m", "pip", "--disable-pip-version-check", *arguments)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """The tests add to it in turn, so that of the base install comes first."""
    environment = Environment(tmp_path_factory.mktemp("outside"))
    environment.install(ROOT)
    load_iris(as_frame=True).frame.to_csv(environment.home / "iris.csv", index=False)
    (environment.home / "sharp.toml").write_text('shape = "hexagon"')
    return environment


def test_every_file_ships(environment):
    def files(folder):
        found = (path.relative_to(folder) for path in folder.rglob("*.*"))
        return {str(path) for path in found if "__pycache__" not in path.parts}

    assert {"py.typed"} < files(ROOT / "sharp") == files(environment.site / "sharp")


def test_the_base_install_is_enough_for_the_demo_and_a_file(environment):
    output = environment.commands(
        {"sharp demo": 0, "sharp project iris.csv --label target": 0, "sharp check-shape square": 1}
        | dict.fromkeys(HEXAGON_FITS, 1)
    )
    assert output.count("Unknown shape 'hexagon'") == 2
    assert 'pip install "hypothesis' in output
    assert len(pd.read_csv(environment.home / "iris.sharp.csv")[["x", "y"]].dropna()) == 150
    assert {it.name for it in environment.home.glob("*.png")} == {
        "sharp-demo.png",
        "iris.sharp.png",
    }


def test_the_explorer_works_after_the_install_command_that_it_names(environment):
    command = environment.python.with_name("sharp"), "explore", "iris.csv", "--no-browser"
    environment.borrow(shlex.split(environment.run(*command, status=1).split("pip install")[1]))
    with environment.start(*command) as server:
        try:
            address = next(line.split()[-1] for line in server.stdout if "Exploring at" in line)
            with build_opener(ProxyHandler({})).open(address, timeout=300) as page:
                assert b"WebSocket" in page.read()
        finally:
            server.kill()


def test_installing_a_plugin_adds_its_shape_and_uninstalling_removes_it(environment):
    environment.install(*(ROOT / "plugins").iterdir())
    output = environment.commands(dict.fromkeys([*HEXAGON_FITS, "sharp shapes"], 0))
    named, configured = (
        pd.read_csv(environment.home / f"{it}.csv") for it in ("named", "configured")
    )
    assert named.equals(configured)
    for name, package in [("hexagon", "hexagon"), ("outline", "outline"), ("star", "outline")]:
        assert f"{name}  (sharp-shape-{package} 0.1.0)" in output
    assert "Broken" not in output

    environment.pip("uninstall", "--yes", "sharp-shape-hexagon")
    output = environment.commands({"sharp shapes": 0})
    assert "star  (" in output
    assert "hexagon" not in output


def test_the_template_and_the_tutorial_lead_to_wheels_that_pass(environment, monkeypatch):
    monkeypatch.chdir(environment.home)
    new_shape("pie-2")
    page, ring = (ROOT / "docs/writing-a-shape.md").read_text("utf-8"), Path("sharp-shape-ring")
    ring.mkdir()
    for name, text in re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        (ring / name).write_text(text, "utf-8")
    assert len(list(ring.iterdir())) == 3
    environment.install(Path("sharp-shape-pie-2"), ring, extra="test")
    output = environment.commands(
        {"sharp check-shape ring": 0, "pytest sharp-shape-pie-2": 0, f"pytest -k hole {ring}": 0}
    )
    assert "ring: 13 of 13 checks passed" in output
    assert output.count("13 passed") == 2


def test_our_plugins_use_only_public_names():
    sources = "".join(path.read_text("utf-8") for path in ROOT.glob("plugins/*/src/*/*.py"))
    assert not re.search(r"from sharp\b|import sharp\.", sources)
    assert set() < set(re.findall(r"\bsharp\.(\w+)", sources)) <= set(sharp.__all__)
