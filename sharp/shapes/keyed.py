"""Noise that is a function of a row's values, so that a row always lands in the same place."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from sharp.data.hashing import keyed_uniform
from sharp.randomness import seeded
from sharp.shapes.contract import Params, Shape
from sharp.shapes.draws import cube_lattice
from sharp.shapes.parameters import repeated, selected

MEAN_DRAWS = 32


def keyed_draws(
    shape: Shape, params: Params, keys: NDArray[np.uint64], dims: int, strength: float
) -> Tensor:
    """One draw for each row's parameters, `strength` of the way out from their mean."""
    draws = _drawn_in(shape, params, keys, dims, strength)
    return normalize(draws) if shape.on_sphere else draws


def _drawn_in(
    shape: Shape, params: Params, keys: NDArray[np.uint64], dims: int, strength: float
) -> Tensor:
    draws = shape.from_cube(params, keyed_uniform(keys, dims).float())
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
