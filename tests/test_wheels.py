"""Plugins as users get them: built into wheels, and installed in an environment of their own."""

import os
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import sharp

ROOT = Path(__file__).parent.parent
FIT = """
import sys, sharp, sharp.cli
from sklearn.datasets import load_iris
assert sharp.__file__.startswith(sys.prefix)
for make, argument in (sharp.ShaRP, "hexagon"), (sharp.ShaRP.from_config, "sharp.toml"):
    try:
        print("drew", make(argument).fit(*load_iris(return_X_y=True)).shapes_[0].outline.shape)
    except sharp.ShapeError as error:
        print(error)
sharp.cli.main(["shapes"])
"""


class Environment:
    """It borrows the libraries of this one, so nothing is downloaded, but no ShaRP or plugin."""

    def __init__(self, home):
        self.home = home
        venv.create(home / "env")
        paths = sysconfig.get_paths("venv", {"base": home / "env", "platbase": home / "env"})
        self.python = Path(paths["scripts"], Path(sys.executable).name)
        sites = [Path(path) for path in sys.path if Path(path).name == "site-packages"]
        # Under any other name, hypothesis would parse all of torch as the user's own code.
        borrowed = home / "site-packages"
        borrowed.mkdir()
        for name, entry in {it.name: it for site in sites[::-1] for it in site.iterdir()}.items():
            if not name.startswith("sharp"):
                (borrowed / name).symlink_to(entry)
        Path(paths["purelib"], "borrowed.pth").write_text(str(borrowed))

    def run(self, *arguments, cwd=None):
        done = subprocess.run(
            [self.python, *arguments],
            cwd=cwd or self.home,
            env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def sharp(self, *arguments):
        return self.run(self.python.with_name("sharp"), *arguments)

    def install(self, *projects):
        wheels = []
        for project in projects:
            folder = self.home / "wheels" / project.name
            self.run("-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=project)
            wheels += folder.glob("*.whl")
        self.pip("install", "--no-index", "--no-deps", *wheels)

    def pip(self, *arguments):
        self.run("-m", "pip", "--disable-pip-version-check", *arguments)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("outside"))
    environment.install(ROOT)
    return environment


def test_installing_a_plugin_adds_its_shape_and_uninstalling_removes_it(environment):
    (environment.home / "sharp.toml").write_text('shape = "hexagon"')
    environment.install(*(ROOT / "plugins").iterdir())
    output = environment.run("-c", FIT)
    assert output.count("drew (6, 2)") == 2
    for name, package in [("hexagon", "hexagon"), ("outline", "outline"), ("star", "outline")]:
        assert f"{name}  (sharp-shape-{package} 0.1.0)" in output
    assert "Broken" not in output

    environment.pip("uninstall", "--yes", "sharp-shape-hexagon")
    output = environment.run("-c", FIT)
    assert output.count("Unknown shape 'hexagon'") == output.count("hexagon") == 2


def test_a_new_shape_installs_and_passes_as_it_stands(environment):
    environment.sharp("new-shape", "pie-2")
    environment.install(environment.home / "sharp-shape-pie-2")
    assert "13 passed" in environment.run("-m", "pytest", "sharp-shape-pie-2")


def test_the_tutorial_leads_to_a_wheel_that_passes(environment):
    page = (ROOT / "docs/writing-a-shape.md").read_text("utf-8")
    folder = environment.home / "sharp-shape-ring"
    folder.mkdir()
    for name, text in re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        (folder / name).write_text(text, "utf-8")
    assert len(list(folder.iterdir())) == 3
    environment.install(folder)
    assert "ring: 13 of 13 checks passed" in environment.sharp("check-shape", "ring")
    assert "13 passed" in environment.run("-m", "pytest", "-k", "hole", folder)


def test_our_plugins_use_only_public_names():
    sources = "".join(path.read_text("utf-8") for path in ROOT.glob("plugins/*/src/*/*.py"))
    assert not re.search(r"from sharp\b|import sharp\.", sources)
    assert set() < set(re.findall(r"\bsharp\.(\w+)", sources)) <= set(sharp.__all__)
