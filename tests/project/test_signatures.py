"""Notebooks, editors and scikit-learn read signatures, which evaluates their annotations."""

import inspect

import pytest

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
