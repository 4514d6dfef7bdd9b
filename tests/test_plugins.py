import re
import subprocess
import sys
from importlib.metadata import EntryPoint
from pathlib import Path

import numpy as np
import pytest
import toy_shapes
from torch.distributions import constraints
from toy_shapes import Ring

import sharp
from sharp import ShapeError, ShaRP
from sharp.shapes import registry


@pytest.fixture
def install(monkeypatch):
    def add(**targets):
        added = [EntryPoint(name, target, registry.GROUP) for name, target in targets.items()]
        points = registry._entry_points() + added
        monkeypatch.setattr(registry, "_entry_points", lambda: points)

    return add


def test_an_entry_point_provides_a_shape(install):
    install(ring="toy_shapes")
    assert "ring" in sharp.shape_names()
    assert registry.find("ring").shape is Ring


def test_a_broken_plugin_gives_its_reason_and_stops_no_other(install):
    install(broken="no_such_module", empty="measures", ring="toy_shapes")
    with pytest.raises(ShapeError, match="No module named 'no_such_module'"):
        registry.find("broken")
    with pytest.raises(ShapeError, match="returns no shape"):
        registry.find("empty")
    assert registry.find("ring").shape is Ring


def test_a_repeated_name_doesnt_displace_a_built_in_shape(install, tmp_path, monkeypatch):
    source = Path(toy_shapes.__file__).read_text().replace('"ring"', '"square"')
    (tmp_path / "impostor.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    install(square="impostor")
    assert registry.find("square").package == "sharp-projection"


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
        if "builtin" not in path.parts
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
