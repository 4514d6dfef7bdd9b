"""Principal components, against an exact SVD."""

import numpy as np
import pytest
import torch
from scipy import sparse

from sharp.data.components import leading_components
from sharp.randomness import stream


@pytest.mark.parametrize("form", [torch.from_numpy, sparse.csr_array])
@pytest.mark.parametrize("shape", [(400, 90), (90, 400)])
@pytest.mark.parametrize("largest", [1, 1e4])
def test_they_are_the_leading_singular_vectors(form, shape, largest):
    random, spreads = np.random.default_rng(0), 0.7 ** np.arange(90)
    spreads[0] *= largest
    left, right = (np.linalg.qr(random.normal(size=(side, 90)))[0] for side in shape)
    with stream(0):
        found = leading_components(form((left * spreads @ right.T).astype(np.float32)), 5).numpy()
    np.testing.assert_allclose(np.abs(found.T @ right[:, :5]), np.eye(5), atol=0.02)
    np.testing.assert_allclose(found.T @ found, np.eye(5), atol=1e-6)


def test_past_the_rank_they_hold_nothing_of_the_rows():
    rows = torch.arange(1.0, 41)[:, None] * torch.ones(30)
    with stream(0):
        found = leading_components(rows, 4)
    assert found.isfinite().all()
    assert (rows.double() @ found[:, 1:]).abs().max() < 1e-3
