"""Notebooks, editors and scikit-learn read signatures, which evaluates their annotations."""

import inspect

import pytest
import sklearn

import sharp
from sharp import metrics


@pytest.mark.parametrize("module", [sharp, metrics], ids=lambda module: module.__name__)
def test_every_public_signature_can_be_read(module):
    public = [getattr(module, name) for name in module.__all__]
    methods = [it for each in filter(inspect.isclass, public) for it in vars(each).values()]
    functions = [*filter(inspect.isfunction, public + methods)]
    assert functions
    for function in functions:
        assert set(inspect.signature(function).parameters) >= set(function.__kwdefaults__ or ())


def test_scikit_learn_can_route_the_arguments_of_fit():
    """It reads them while the class is being made, and gives up silently if that fails."""
    with sklearn.config_context(enable_metadata_routing=True):
        routing = sharp.ShaRP().set_fit_request(layout=True).get_metadata_routing()
    assert routing.consumes("fit", ["layout", "graph"]) == {"layout"}
