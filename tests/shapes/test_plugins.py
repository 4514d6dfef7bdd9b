import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sharp_shape_hexagon
import sharp_shape_outline
import toy_shapes
from torch.distributions import constraints
from toy_shapes import Ring

import sharp
from sharp import ShapeError, ShaRP
from sharp.cli.shapes import check_shape, new_shape
from sharp.cli.shapes import shapes as list_shapes
from sharp.shapes import registry


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Installs a package with one entry point, whose module is the ring's with some changes."""
    monkeypatch.syspath_prepend(tmp_path)
    modules = []

    def add(package, name, old="", new=""):
        modules.append(f"{tmp_path.name}_{len(modules)}")
        source = Path(toy_shapes.__file__).read_text().replace('"ring"', f'"{name}"')
        (tmp_path / f"{modules[-1]}.py").write_text(source.replace(old, new))
        info = tmp_path / f"{package.replace('-', '_')}-1.2.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[sharp.shapes]\n{name} = {modules[-1]}\n")

    yield add
    registry._entry_points.cache_clear()
    registry._load.cache_clear()


def test_a_plugin_installed_while_python_runs_is_found(install):
    assert "ring" not in sharp.shape_names()
    install("rings", "ring")
    found = registry.find("ring")
    assert (found.shape.name, found.package, found.version) == ("ring", "rings", "1.2")
    assert "ring" in sharp.shape_names()


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("import math", "import no_such_module", "No module named 'no_such_module'"),
        ("import math", "import math(", "SyntaxError"),
        ("import math", "raise SystemExit('no licence')", "no licence"),
        ("@sharp.hookimpl", "", "returns no shape"),
        ("return [Ring]", "return [3]", "isn't a subclass"),
        ("hole: float", "contract = 2; hole: float", "needs version 2 of the shape contract"),
        ("def contains", "def holds", "lacks 'contains'"),
        ('"faulty"', '"other"', "no shape of that name, only 'other'"),
    ],
)
def test_a_broken_plugin_gives_its_reason_and_stops_no_other(install, capsys, old, new, reason):
    install("a-fault", "faulty", old, new)
    install("rings", "ring")
    with pytest.raises(ShapeError, match=f"a-fault.* is broken: .*{reason}"):
        registry.find("faulty")
    assert registry.find("ring").package == "rings"
    assert list_shapes() == 0
    working, broken = capsys.readouterr().out.split("Broken plugins:")
    assert "ring  (rings 1.2)" in working
    assert re.search(f"faulty .a-fault.: .*{reason}", broken)


def test_a_repeated_name_displaces_no_shape_and_is_reported(install, capsys):
    install("an-impostor", "square")
    install("another", "ring")
    install("sharp-shape-ring", "ring")
    with pytest.warns(UserWarning, match="That of sharp-shape-ring is used"):
        assert registry.find("ring").package == "sharp-shape-ring"
    assert registry.find("square").package == "sharp-projection"
    list_shapes()
    broken = capsys.readouterr().out.split("Broken plugins:")[1]
    assert "square (an-impostor): sharp-projection has taken that name" in broken
    assert "ring (another): sharp-shape-ring has taken that name" in broken


def test_the_listing_describes_each_shape_and_survives_a_plugins_error(install, capsys):
    install("needy", "needy", "hole: float = 0.5", "hole: float")
    install("sulky", "sulky", 'sharp.Param("x")', "1 / 0")
    registry.find("needy")
    list_shapes()
    listed = " ".join(capsys.readouterr().out.split())
    assert (
        "dimensions: 1, 2, 3 options: rotate=False, stretch=True, omega=50.0 "
        "parameters: centre[2], scale[2], angle (frozen) regularizers: scale=0.055, centre=0.001"
    ) in listed
    assert "hole (required)" in listed
    assert "Broken plugins: sulky (sulky): ZeroDivisionError" in listed


def test_check_shape_reports_each_failure_and_leaves_no_files(
    install, capsys, tmp_path_factory, monkeypatch
):
    install("leaky", "leaky", "reach < 1.01", "reach < 0.9")
    monkeypatch.chdir(tmp_path_factory.mktemp("empty"))
    assert check_shape("leaky", '{"hole": 0.2}') == 1
    report = capsys.readouterr().out
    assert "ok      leaky(hole)-2d-gradients" in report
    assert "FAILED  leaky(hole)-2d-support\n        `sample` gives points that" in report
    assert "Parameters: {'x'" in report
    assert list(Path().iterdir()) == []
    with pytest.raises(ValueError, match="JSON object"):
        check_shape("leaky", "hole=0.2")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        *((name, "can't name a shape") for name in ["../up", "Big", "2d", "", "a b", "a-"]),
        ("square", "sharp-projection already provides"),
        ("mine", "already exists"),
    ],
)
def test_new_shape_refuses_a_bad_or_taken_name(tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    Path("sharp-shape-mine").mkdir()
    with pytest.raises(ValueError, match=message):
        new_shape(name)
    assert [path.name for path in tmp_path.rglob("*")] == ["sharp-shape-mine"]


@pytest.mark.parametrize("plugin", [toy_shapes, Ring])
def test_a_notebook_can_register_a_shape_twice(registered, plugin):
    registered(plugin)
    registered(plugin)
    assert registry.find("ring").shape is Ring


def test_an_installed_name_cant_be_registered(registered):
    class Impostor(Ring):
        name = "square"

    with pytest.raises(ShapeError, match="already provides 'square'"):
        registered(Impostor)


def test_a_concave_shape_with_only_a_sampler_works_in_both_methods(quick, blobs):
    X, y = blobs
    model = quick(Ring(hole=0.6))
    Z = model.fit_transform(X, y)
    assert len(model.shapes_) == 4
    for label, shape in model.shapes_.items():
        assert shape.contains(Z[model.labels_ == label]).all()
    np.testing.assert_allclose(model.transform(X[5:9]), Z[5:9], atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": "sqare"}, "Did you mean 'square'"),
        ({"shape": 3}, "shape=3"),
        ({"shape": "square", "shape_params": {"omga": 5}}, "Did you mean 'omega'"),
        ({"shape": "square", "shape_params": {"omega": 0}}, "omega=0"),
        ({"shape": "square", "shape_params": {"omega": "big"}}, "omega='big'"),
        ({"regularizer_weights": {"scales": 1}}, "Did you mean 'scale'"),
        ({"shape": "triangle", "n_components": 3}, "doesn't support n_components=3"),
        ({"shape": "cube"}, "It needs n_components=3"),
        ({"shape": {0: "sphere"}, "n_components": 3}, "can't share a plot"),
        ({"frozen_params": ["angel"]}, "Did you mean 'angle'"),
        ({"shape": {0: "square", "0": "triangle"}}, "two keys for the label 0"),
        ({"shape": {9: "square"}}, "Unknown label 9"),
    ],
)
def test_a_bad_choice_of_shape_is_named(blobs, options, message):
    with pytest.raises(ShapeError, match=message):
        ShaRP(**options).fit(*blobs)


def test_the_core_names_no_shape_but_the_default():
    root = Path(sharp.__file__).parent
    named = [
        (path.name, line)
        for path in root.rglob("*.py")
        if "builtin" not in path.parts and path.name != "demo.py"
        for line in path.read_text().splitlines()
        if re.search(r"""["'](ellipse|square|triangle)["']|shapes\.builtin""", line)
    ]
    assert named == [("estimator.py", 'DEFAULT_SHAPE = "ellipse"')]


def test_importing_and_asking_for_help_dont_load_torch():
    script = (
        "import sys, contextlib, sharp, sharp.cli\n"
        "with contextlib.suppress(SystemExit): sharp.cli.main(['--help'])\n"
        "print('torch' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "project" in output
    assert output.endswith("False\n")


def test_every_public_name_resolves():
    assert sorted(sharp._HOMES) == sorted(sharp.__all__)
    assert all(getattr(sharp, name) is not None for name in sharp.__all__)


def ring_with(**position):
    class Placed(Ring):
        def params(self, dims):
            return [sharp.Param(axis, **position) for axis in "xy"] + super().params(dims)[2:]

    return Placed


@pytest.mark.parametrize("bound", [10, 100])
def test_a_bounded_position_moves_like_any_other(blobs, bound):
    shapes = Ring, ring_with(constraint=constraints.interval(-bound, bound))
    free, bounded = (ShaRP(shape, random_state=0).fit(*blobs).shapes_ for shape in shapes)
    for label, shape in free.items():
        np.testing.assert_allclose(bounded[label].centre, shape.centre, atol=0.1)


def test_shapes_that_cant_part_say_so(blobs):
    with pytest.warns(UserWarning, match="Some shapes overlap"):
        ShaRP(ring_with(frozen=True), effort=0.2).fit(*blobs)


def test_a_slip_in_a_plugin_is_named(quick, blobs):
    class Summed(Ring):
        @staticmethod
        @sharp.regularizer(1.0)
        def total(params):
            return params["x"].square().sum()

    with pytest.raises(ShapeError, match="`total` must return"):
        quick(Summed).fit(*blobs)
    with pytest.raises(ShapeError, match="'x' has size 1"):
        quick(ring_with(initial=(0.0, 0.0))).fit(*blobs)


@pytest.mark.parametrize(
    "shape",
    [
        *(it.shape for it in registry.survey()[0].values() if it.package == registry.OWN_PACKAGE),
        *sharp_shape_hexagon.sharp_shapes(),
        *sharp_shape_outline.sharp_shapes(),
    ],
)
def test_the_manuals_table_describes_the_shape(shape):
    page = (Path(__file__).parents[2] / "docs/shapes.md").read_text("utf-8")
    kinds, learned = page.split("## Parameters")
    first = re.search(rf"^\| `{shape.name}` .*", kinds, re.MULTILINE)[0]
    second = re.search(rf"^\|[^|]*(`{shape.name}`|Any other).*", learned, re.MULTILINE)[0]
    texts = first.split("|")[3:5] + second.split("|")[2:4]
    cells = [set(text.strip().replace("`", "").split(", ")) - {""} for text in texts]
    assert cells == [
        {str(dims) for dims in shape.dimensions},
        {f"{name}={option.default!r}" for name, option in shape.options().items()},
        {param.name for param in shape().params(shape.dimensions[-1])},
        {f"{name} ({weight})" for name, weight in shape.regularizers().items()},
    ]
