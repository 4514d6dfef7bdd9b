import matplotlib
import pytest
from hypothesis import settings
from sklearn.datasets import load_digits, make_blobs

import sharp
from sharp import ShaRP

matplotlib.use("Agg")
settings.register_profile("quick", derandomize=True, max_examples=20, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def digits():
    return load_digits(return_X_y=True)


@pytest.fixture(scope="session")
def blobs():
    return make_blobs(400, 6, centers=4, random_state=0)


@pytest.fixture(scope="session", params=["transport", "variational"])
def method(request):
    return request.param


@pytest.fixture(scope="session")
def quick(method):
    """Makes a model of each method that trains briefly, for tests that aren't about quality."""
    effort = {"transport": 0.5, "variational": 0.15}[method]
    return lambda *shape, **options: ShaRP(
        *shape, **{"method": method, "effort": effort, "random_state": 0} | options
    )


@pytest.fixture(scope="session")
def fitted(method, blobs):
    return ShaRP("triangle", method=method, random_state=0).fit(*blobs)


@pytest.fixture(scope="session")
def digits_model(digits):
    X, y = digits
    return ShaRP("square", random_state=0).fit(X[:1400], y[:1400])


@pytest.fixture
def registered():
    """Registers shapes for one test."""
    before = set(sharp.shape_names())
    yield sharp.register
    for name in set(sharp.shape_names()) - before:
        sharp.unregister(name)
