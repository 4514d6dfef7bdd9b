import re
from pathlib import Path

import numpy as np
import pytest

from sharp import ShaRP
from sharp import config as configuration


def read_config(path, **overrides):
    return configuration.read_config(path, ShaRP().get_params(), overrides)


@pytest.fixture
def config(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "sharp.toml").write_text(text, encoding)
        return tmp_path / "sharp.toml"

    return write


SQUARES = """
shape = "square"
frozen_params = ["scale"]
n_neighbors = 15
effort = 1
random_state = 3

[shape_params]
omega = 8
rotate = true

[regularizer_weights]
centre = 0.5
"""


def test_a_file_gives_what_the_same_arguments_give(config, blobs):
    direct = ShaRP(
        "square",
        frozen_params=["scale"],
        n_neighbors=15,
        random_state=3,
        shape_params={"omega": 8, "rotate": True},
        regularizer_weights={"centre": 0.5},
    )
    read = ShaRP.from_config(config(SQUARES))
    np.testing.assert_array_equal(read.fit_transform(*blobs), direct.fit_transform(*blobs))


def test_every_estimator_option_is_a_key(config):
    for name, default in ShaRP().get_params().items():
        if default is not None:
            assert read_config(config(f"{name} = {default!r}")) == {name: default}


def test_a_file_from_notepad_reads_the_same(config):
    clean = read_config(config(SQUARES))
    assert read_config(config(SQUARES.replace("\n", "\r\n"), "utf-8-sig")) == clean
    with pytest.raises(ValueError, match="isn't UTF-8"):
        read_config(config(SQUARES, "utf-16"))


def test_an_overriding_shape_keeps_only_the_options_that_it_has(config):
    options = read_config(config(SQUARES), shape="ellipse", n_neighbors=5)
    assert (options["shape"], options["n_neighbors"], options["random_state"]) == ("ellipse", 5, 3)
    assert options["shape_params"] == {"rotate": True}
    assert read_config(config(SQUARES), shape="triangle")["regularizer_weights"] == {}
    with pytest.raises(ValueError, match="'omga'"):
        read_config(config(SQUARES.replace("omega", "omga")), shape="ellipse")


def test_overrides_can_complete_or_replace_what_wouldnt_do_alone(config):
    assert read_config(config("shape_params.omega = 9"), shape="square")["shape_params"]
    assert read_config(config("shape = 'absent'"), shape="square") == {"shape": "square"}
    assert read_config(config("device = 'cuda:7'"), device="cpu") == {"device": "cpu"}


@pytest.mark.parametrize(
    ("labels", "keys"),
    [
        ([1, -2], ["1", "-2"]),
        ([1.0, 2.0], ["1", '"2.0"']),
        ([True, False], ["true", "False"]),
        (["name", "01"], ["name", "01"]),
    ],
)
def test_shapes_per_class_match_labels_of_any_type(config, blobs, labels, keys):
    X, y = blobs
    text = f"[shape]\n{keys[0]} = 'triangle'\n{keys[1]} = {{name = 'polygon', sides = 7}}"
    model = ShaRP.from_config(config(text), effort=0.2).fit(X, np.array(labels)[y % 2])
    first, second = (model.shapes_[label].shape for label in labels)
    assert (first.name, second.name, second.sides) == ("triangle", "polygon", 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n_neighbours = 5", "Unknown key 'n_neighbours'. Did you mean 'n_neighbors'"),
        ("n_neighbors = '5'", "n_neighbors='5'"),
        ("n_neighbors = true", "n_neighbors=True"),
        ("n_neighbors = 0", "n_neighbors=0"),
        ("effort = nan", "effort=nan"),
        ("verbose = 'yes'", "verbose='yes'"),
        ("device = 0", "device=0"),
        ("clusterer = 3", "clusterer=3"),
        ("random_state = 1.5", "random_state=1.5"),
        ("unlabeled = [1]", "unlabeled="),
        ("frozen_params = 'angle'", "frozen_params='angle'"),
        ("frozen_params = ['angel']", "Did you mean 'angle'"),
        ("regularizer_weights.scale = '1'", "regularizer_weights.*scale"),
        ("regularizer_weights.size = 1", "Unknown regularizer 'size'"),
        ("shape = 3", "shape=3"),
        ("shape = 'sqare'", "Did you mean 'square'"),
        ("shape = 'square'\nshape_params.omega = true", "omega=True"),
        ("shape = 'square'\nshape_params.omga = 3", "Did you mean 'omega'"),
        ("shape = 'square'\nomega = 3", r"'omega'.*\[shape_params\]"),
        ("[shape_params]\nrotate = true\neffort = 2", "'effort'.*above the first table"),
        ("[shape]\nname = 'square'\nomega = 3", "shape.omega=3.*are labels"),
        ("shape.a = {name = 'square', omega = '3'}", "omega='3'"),
        ("shape.a = {name = 'square', omga = 3}", "Did you mean 'omega'"),
        ("shape = square", "isn't valid TOML.*line 1"),
    ],
)
def test_a_mistake_is_named(config, text, message):
    with pytest.raises(ValueError, match=rf"sharp\.toml.*{message}"):
        read_config(config(text))


def test_the_manuals_files_are_valid(config):
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text("utf-8")
    usual, by_class = (read_config(config(it)) for it in re.findall(r"(?s)```toml(.*?)```", page))
    assert usual["shape_params"] == {"omega": 15}
    assert by_class["shape"]["3"].frozen_params == ("scale",)
