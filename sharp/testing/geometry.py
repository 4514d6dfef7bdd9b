"""A shape's optional geometry must describe what its sampler draws."""

import torch
from scipy.stats import ks_2samp
from torch import Tensor

from sharp.shapes.draws import area, cube_lattice, even_draws, hull, outline
from sharp.shapes.parameters import ParameterSpace, repeated
from sharp.testing.probing import NEAR, drawn, for_raw_values, inside, require

DRAWS = 2048
MAX_DISCREPANCY = 0.04
"""Between distribution functions. Chance alone stays under 0.03 with these many draws."""


def cube_map(space: ParameterSpace) -> None:
    shape, cube = space.shape, cube_lattice(DRAWS, space.dims)
    prior = repeated(space.values(space.initial()), DRAWS)
    first, again = shape.from_cube(prior, cube), shape.from_cube(prior, cube)
    if first is None or again is None:
        return
    require(torch.equal(first, again), "`from_cube` must draw no noise of its own.")

    def matches(raw: Tensor) -> None:
        mapped = shape.from_cube(repeated(space.values(raw), DRAWS), cube)
        assert mapped is not None
        require(inside(space, raw, mapped), "`from_cube` gives points that `contains` refuses.")
        points = drawn(space, raw, 4 * DRAWS)
        views = zip(_views(mapped, points), _views(points, points), strict=True)
        require(
            max(ks_2samp(*pair, method="asymp").statistic for pair in views) < MAX_DISCREPANCY,
            "`from_cube` and `sample` have different distributions.",
        )

    for_raw_values(space, NEAR, matches)


def _views(points: Tensor, reference: Tensor) -> list[Tensor]:
    """The points along some slanted axes, and their distances from the reference's middle."""
    axes = torch.tensor([[0.8, 0.6, 0.3], [-0.5, 0.7, 0.4], [0.3, -0.2, 0.9]])[:, : points.shape[1]]
    return [*(axes @ points.T), (points - reference.median(0).values).norm(dim=1)]


def outline_and_area(space: ParameterSpace) -> None:
    shape = space.shape

    def agree(raw: Tensor) -> None:
        params = space.values(raw)
        draws = even_draws(shape, params, DRAWS, space.dims)
        corners, claimed = outline(shape, params, draws), area(shape, params, draws)
        require(corners.shape[1:] == (space.dims,), "`outline` must return (corners, dims).")
        require(claimed > 0, "The shape has no area, so rows can't fill it.")
        if shape.on_sphere:
            return
        axes = torch.nn.functional.normalize(torch.randn(space.dims, 16).double(), dim=0)
        (low, high), (least, most) = (corners @ axes).aminmax(dim=0), (draws @ axes).aminmax(dim=0)
        beyond = torch.stack([low - least, most - high]) / (high - low)
        require(beyond < 0.05, "Draws lie outside `outline`.")
        require(beyond > -0.35, "`outline` reaches far beyond the draws.")
        filled = _filled(space, raw, draws)
        # Draws thin out toward corners and tails, so their hull is on the small side.
        require(
            0.6 * filled < claimed < 1.6 * max(hull(draws)[1], filled),
            f"The area is given as {claimed:.3g}, but the draws fill about {filled:.3g}.",
        )

    for_raw_values(space, NEAR, agree)


def _filled(space: ParameterSpace, raw: Tensor, draws: Tensor) -> float:
    """The area that is in the support and no larger than the draws' hull."""
    low, high = draws.aminmax(dim=0)
    share = inside(space, raw, low + (high - low) * cube_lattice(4 * DRAWS, space.dims))
    return min(float(share.double().mean() * (high - low).prod()), hull(draws)[1])
