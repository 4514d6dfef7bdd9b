import numpy as np
import pytest
import shapely
from sharp_shape_outline import Outline, Star
from sklearn.datasets import make_blobs

from sharp import ShapeError, ShaRP
from sharp.testing import checks

FRAME = "M0 0 H10 V10 H0 Z M3 3 H7 V7 H3 Z"
DOTTED_I = "M0 0h2v2h-2z m0 3h2v6h-2z"
PENTAGRAM = "M0-10 L6 8 L-10-3 L10-3 L-6 8 Z"
ELL = [(0, 0), (3, 0), (3, 1), (1, 1), (1, 5), (0, 5)]
BOX = [(0, 0), (4, 0), (4, 4), (0, 4)]
HOLE = [(1, 2), (3, 2), (3, 3), (1, 3)]


@pytest.mark.parametrize(
    "check",
    checks(Star, Outline, Outline(path=f"{FRAME} M12 0h2v9h-2z", rotate=True, stretch=True)),
    ids=str,
)
def test_conformance(check):
    check()


@pytest.fixture(scope="module")
def data():
    return make_blobs(1800, 5, centers=3, random_state=0)


@pytest.fixture(scope="module")
def model(data):
    return ShaRP(random_state=0).fit(*data)


@pytest.mark.parametrize(
    ("shape", "region"),
    [
        (Outline(vertices=ELL), shapely.Polygon(ELL)),
        (Outline(path="M0 5 H3 V4 H1 V0 H0"), shapely.Polygon(ELL)),
        (Outline(vertices=BOX, holes=[HOLE]), shapely.Polygon(BOX, [HOLE])),
        (Outline(path=DOTTED_I), shapely.box(0, 0, 2, 6) | shapely.box(0, 7, 2, 9)),
        (
            Outline(path="M0 5a5 5 0 1 0 10 0a5 5 0 1 0-10 0z M1 5a4 4 0 1 0 8 0a4 4 0 1 0-8 0z"),
            shapely.Point(0, 0).buffer(5) - shapely.Point(0, 0).buffer(4),
        ),
        (Star(points=3, inner=0.2), shapely.Polygon(Star(points=3, inner=0.2).rings()[0])),
    ],
)
def test_rows_fill_the_upright_outline(model, data, shape, region):
    shaped = model.reshape(shape)
    Z = shaped.transform(data[0])
    low, high = np.reshape(region.bounds, (2, 2))
    probes = np.random.default_rng(0).uniform(low, high, (2000, 2))
    probes = probes[shapely.contains_xy(region, *probes.T)]
    for label, learned in shaped.shapes_.items():
        unit = np.ptp(learned.outline[:, 0]) / (high - low)[0]
        points = (Z[shaped.labels_ == label] - learned.outline.min(0)) / unit + low
        assert shapely.contains_xy(region, *points.T).mean() >= 0.99
        gaps = np.linalg.norm(probes[:, None] - points, axis=2).min(1)
        assert np.mean(gaps < np.sqrt(region.area / len(points))) > 0.85


def test_rotation_is_learned_only_on_request(model):
    for rotate in (False, True):
        shapes = model.reshape(Outline(vertices=ELL, rotate=rotate)).shapes_.values()
        assert any(shape.params["angle"].any() for shape in shapes) == rotate


def area(**options):
    rings = Outline(**options).rings()
    return shapely.build_area(shapely.MultiLineString([[*ring, ring[0]] for ring in rings])).area


def test_fill_rules():
    assert area(path=FRAME) == area(path=FRAME, fill_rule="evenodd") == 84
    assert area(path=FRAME, fill_rule="nonzero") == 100
    assert area(path="M0 0 H10 V10 H0 Z M3 3 V7 H7 V3 Z", fill_rule="nonzero") == 84
    assert area(path="M0 0h2v2h-2z M1 1h2v2h-2z") == 7
    assert area(path=PENTAGRAM) > 1.3 * area(path=PENTAGRAM, fill_rule="evenodd")
    assert area(vertices=[(0, 0), (2, 2), (2, 0), (0, 2)]) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path": "heart.svg"}, "d attribute"),
        ({"path": "map.svg"}, "d attribute"),
        ({"path": "M0 0 H4 V3 X 9 Z"}, "d attribute"),
        ({"path": "M0 0 L4"}, "d attribute"),
        ({"path": "M0 0 L4 4"}, "encloses an area"),
        ({"path": "M0 0 H1e999 V1 Z"}, "finite"),
        ({"vertices": [(0, 0), (1, 1), (2, 2)]}, "encloses an area"),
        ({"vertices": BOX, "path": FRAME}, "not both"),
        ({"holes": [HOLE]}, "around the `holes`"),
        ({"vertices": ELL, "holes": [[(8, 8), (9, 8), (9, 9)]]}, "within the `vertices`"),
        ({"vertices": np.random.default_rng(0).random((5000, 2)).tolist()}, "simpler outline"),
    ],
)
def test_a_bad_outline_is_named(options, message):
    with pytest.raises(ShapeError, match=message):
        Outline(**options)
