"""The way back from the plot, straight from the rows, since no decoder could keep up with it."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from sharp.inputs.rows import Rows
from sharp.layout.neighbours import nearest
from sharp.shaping.inverse import AVERAGED_ROWS


def typical_rows(points: Tensor, positions: Tensor, rows: Rows) -> NDArray[np.float64]:
    """For each point, the mean of the rows drawn nearest, weighted by inverse distance."""
    near = nearest(points, positions, AVERAGED_ROWS)
    shares = 1 / (points[:, None] - positions[near]).norm(dim=2).clamp(min=1e-12)
    shares /= shares.sum(1, keepdim=True)
    used, columns = np.unique(near.numpy().ravel(), return_inverse=True)
    starts = np.arange(len(points) + 1) * near.shape[1]
    blend = sparse.csr_array((shares.numpy().ravel(), columns, starts), (len(points), len(used)))
    means = blend @ rows[used]
    return means.toarray() if sparse.issparse(means) else means
