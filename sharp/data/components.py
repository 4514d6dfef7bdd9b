"""Principal components of dense or sparse rows, by randomized subspace iteration."""

from collections.abc import Callable
from functools import partial

import torch
from scipy import sparse
from torch import Tensor

from sharp.blocks import in_blocks, product
from sharp.hardware import DOUBLE
from sharp.randomness import generator
from sharp.threads import side_by_side

ROUNDS = {"dense": 2, "sparse": 3}
SPARE = 10
"""More rounds, and more spare components, find the last ones more exactly, and take longer."""
PIECES = 4
"""Of a product, for threads to share. Smaller ones would each read the other factor again."""
NEGLIGIBLE = 1e-6
"""Of the largest spread. A direction with less holds only the rounding of float32."""


def leading_components(rows: Tensor | sparse.csr_array, count: int) -> Tensor:
    """The right singular vectors of rows in float32: (width, count). Past their rank, zeros."""
    is_dense = isinstance(rows, Tensor)
    forth, back = _multiplier(rows), _multiplier(rows.T if is_dense else sparse.csr_array(rows.T))
    size = rows.shape[1], min(count + SPARE, *rows.shape)
    axes = torch.rand(size, dtype=torch.float32, generator=generator()).sub_(0.5)
    axes = axes.to(rows.device) if isinstance(rows, Tensor) else axes
    for _ in range(ROUNDS["dense" if is_dense else "sparse"] - 1):
        axes = _orthonormal(back(_orthonormal(forth(axes))))
    return _orthonormal(back(_orthonormal(forth(axes))).double())[:, :count].to(DOUBLE).contiguous()


def _multiplier(matrix: Tensor | sparse.csr_array) -> Callable[[Tensor], Tensor]:
    if isinstance(matrix, Tensor) and not matrix.is_cpu:
        return matrix.matmul
    step = max(matrix.shape[0] // PIECES + 1, 64)
    pieces = [matrix[start : start + step] for start in range(0, matrix.shape[0], step)]
    return lambda right: torch.cat([*side_by_side(partial(product, right=right), pieces)])


def _orthonormal(columns: Tensor) -> Tensor:
    """Their left singular vectors, from their Gram matrix: several times quicker than a QR."""
    gram = sum(product(block.T, block) for block in map(Tensor.double, columns.split(2048)))
    squares, turn = (each.flip(-1) for each in torch.linalg.eigh(torch.as_tensor(gram).cpu()))
    turn *= torch.where(squares > NEGLIGIBLE**2 * squares[0], squares.rsqrt(), 0)
    return in_blocks(partial(product, right=turn.to(columns)), columns, len(turn))
