import numpy as np
import pytest
from scipy import sparse

from sharp.data.dependence import are_related


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("width", [4, 60, 900])
def test_columns_are_related_only_if_they_vary_together(form, width):
    rows = 1.0 * (np.random.default_rng(0).random((400, width)) < 0.1)
    assert not are_related(form(rows))
    rows[:, 1::2] = rows[:, ::2]
    assert are_related(form(rows))
