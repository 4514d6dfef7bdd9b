"""Noise that is a function of a row's values, so that a row always lands in the same place."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from sharp.inputs.rows import Rows, chunks
from sharp.randomness import seeded
from sharp.shapes.contract import Params, Shape
from sharp.shapes.draws import cube_lattice
from sharp.shapes.parameters import repeated, selected

MEAN_DRAWS = 32


def row_keys(rows: Rows, seed: int) -> NDArray[np.uint64]:
    """A hash of each row, the same whether it comes dense or sparse, in float32 or float64."""
    salts = np.random.default_rng(seed).bit_generator.random_raw(rows.shape[1]) | np.uint64(1)
    if sparse.issparse(rows):
        totals = np.cumulative_sum(
            _mixed(_bits(rows.data)) * salts[rows.indices], include_initial=True
        )
        keys = np.diff(totals[rows.indptr])
    else:
        keys = np.concatenate([_mixed(_bits(chunk)) @ salts for chunk in chunks(rows)])
    return _mixed(keys + salts[0])


def keyed_draws(
    shape: Shape, params: Params, keys: NDArray[np.uint64], dims: int, strength: float
) -> Tensor:
    """One draw for each row's parameters, `strength` of the way out from their mean."""
    streams = _mixed(np.multiply.outer(keys, np.arange(1, 2 * dims, 2, dtype=np.uint64)))
    cube = torch.from_numpy(((streams >> np.uint64(41)) + 0.5) / 2**23).float()
    draws = shape.from_cube(params, cube)
    if draws is None:
        many = _sampled_row_by_row(shape, params, keys)
        return torch.lerp(many[:, 1:].mean(1), many[:, 0], strength)
    if strength == 1:
        return draws
    lattice = cube_lattice(MEAN_DRAWS, dims).expand(len(keys), -1, -1)
    spread = shape.from_cube(repeated(params, MEAN_DRAWS), lattice)
    assert spread is not None
    return torch.lerp(spread.mean(1), draws, strength)


def _sampled_row_by_row(shape: Shape, params: Params, keys: NDArray[np.uint64]) -> Tensor:
    draws = []
    for row, key in enumerate(keys.tolist()):
        with seeded(key):
            draws.append(shape.sample(repeated(selected(params, row), 1 + MEAN_DRAWS)))
    return torch.stack(draws)


def _bits(values: NDArray[np.floating]) -> NDArray[np.uint64]:
    # Adding zero turns −0 into 0.
    return np.add(values, 0.0, dtype=np.float64).view(np.uint64)


def _mixed(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Spread every bit over the word, keeping 0 at 0 so that absent cells don't count."""
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> np.uint64(32))
