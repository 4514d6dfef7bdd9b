"""What must hold of a shape's parameters, sampler, support and regularizers."""

import torch
from torch import Tensor

from sharp.randomness import seeded
from sharp.shapes.draws import spread
from sharp.shapes.located import ROUNDING
from sharp.shapes.parameters import ParameterSpace, repeated
from sharp.testing.probing import FAR, NEAR, drawn, for_raw_values, inside, require

EXPECTATION_DRAWS = 8000
STEP = 0.1
RESOLUTION = 1e-4


def declaration(space: ParameterSpace) -> None:
    shape = space.shape
    require(space.dims in {1, 2, 3}, "`dimensions` may hold only 1, 2 and 3.")
    require(space.dims == 3 or not shape.on_sphere, "A shape `on_sphere` has `dimensions = (3,)`.")
    require(0 < shape.coverage() <= 1, "`coverage` must be above 0 and at most 1.")
    space.check()

    def constrained(raw: Tensor) -> None:
        for param in space.free:
            value = space.values(raw)[param.name]
            require(value.isfinite(), f"The link of {param.name!r} overflows. Bound it.")
            require(param.constraint.check(value), f"The link of {param.name!r} leaves its bounds.")

    for_raw_values(space, FAR, constrained)


def sampler(space: ParameterSpace) -> None:
    params = repeated(space.values(space.initial()), 200)
    with seeded(0):
        points, further = space.shape.sample(params), space.shape.sample(params)
    require(
        torch.equal(points, drawn(space, space.initial(), 200)),
        "`sample` doesn't repeat under one seed. Draw from torch's global generator only.",
    )
    require(
        len(points.unique(dim=0)) > 150 and not torch.equal(points, further),
        "`sample` must draw fresh noise for each call and each entry of the batch.",
    )
    # The transport method draws all clusters in one batch, and the variational all rows.
    raws = space.initial().repeat(2, 1)
    raws[1] += 0.5
    first, second = drawn(space, raws, 2000)
    require(
        (first.mean(0) - drawn(space, raws[0], 2000).mean(0)).norm() < 0.15 * spread(first)
        and (second.mean(0) - drawn(space, raws[1], 2000).mean(0)).norm() < 0.15 * spread(second),
        "In `sample`, one entry of the batch depends on the parameters of another.",
    )


def support(space: ParameterSpace) -> None:
    def holds_draws(raw: Tensor) -> None:
        points = drawn(space, raw, 500)
        require(points.isfinite(), "`sample` gives points that aren't finite.")
        # float32 can't resolve a tiny shape far from the origin, which is no fault of the shape.
        narrowest = torch.linalg.svdvals(points - points.mean(0))[-1] / len(points) ** 0.5
        if ROUNDING * points.abs().mean() <= RESOLUTION * narrowest:
            require(inside(space, raw, points), "`sample` gives points that `contains` refuses.")
        if space.shape.on_sphere:
            require((points.norm(dim=1) - 1).abs() < 1e-4, "Draws must lie on the unit sphere.")

    def refuses_far_points(raw: Tensor) -> None:
        points = drawn(space, raw, 50)
        far = points + 1e6 * (1 + spread(points))
        require(~inside(space, raw, far), "`contains` accepts points far from every draw.")

    for_raw_values(space, FAR, holds_draws)
    for_raw_values(space, NEAR, refuses_far_points)


def gradients(space: ParameterSpace) -> None:
    def finite(raw: Tensor) -> None:
        raw.requires_grad_()
        slope = _gradient(drawn(space, raw, 200).square().mean(), raw)
        require(slope.isfinite(), "The gradient of `sample` isn't finite.")

    for_raw_values(space, FAR, finite)
    raw = (space.initial() + 0.3 * torch.randn(space.size)).requires_grad_()
    reached = _gradient((drawn(space, raw, 200) * torch.randn(200, space.dims)).sum(), raw) != 0
    for param, part in zip(space.free, reached.split(space.sizes), strict=False):
        require(part, f"No gradient reaches {param.name!r}. Use `rsample`, and don't detach.")
    for_raw_values(space, NEAR, lambda raw: _unbiased(space, raw.requires_grad_()))


def _unbiased(space: ParameterSpace, raw: Tensor) -> None:
    """Compare slopes of an expectation: Gamma and Dirichlet draws have none to check one by one."""
    points = drawn(space, raw.detach(), EXPECTATION_DRAWS)
    # Waves are bounded, so heavy tails don't swamp the means.
    middle = points.median(0).values
    waves = torch.randn(space.dims, 4) / (points - middle).norm(dim=1).median()

    def heights(at: Tensor) -> Tensor:
        return ((drawn(space, at, EXPECTATION_DRAWS) - middle) @ waves + 1).sin()

    means = heights(raw).mean(0)
    slopes = torch.stack([_gradient(mean, raw) for mean in means], dim=1)
    owners = [param.name for param in space.free for _ in range(param.size)]
    for name, slope, unit in zip(owners, slopes, torch.eye(space.size), strict=True):
        step = STEP / max(4 * float(slope.abs().max()), 1)
        with torch.no_grad():
            quotients = (heights(raw + step * unit) - heights(raw - step * unit)) / (2 * step)
        noise = 5 * quotients.std(0).norm() / EXPECTATION_DRAWS**0.5
        require(
            (slope - quotients.mean(0)).norm() <= 0.1 * slope.norm() + noise + 0.01,
            f"The gradient for {name!r} isn't the slope of the draws' distribution. "
            "Is a part of `sample` detached?",
        )


def frozen(space: ParameterSpace) -> None:
    """Users may freeze any parameter, so each is tried frozen, and then all are."""
    names = [param.name for param in space.declared]
    for chosen in [*([name] for name in names), names]:
        held = ParameterSpace(space.shape.freezing(chosen), space.dims)
        raw = held.initial() + 0.3 * torch.randn(held.size)
        params = repeated(held.values(raw), 100)
        points = held.shape.sample(params)
        held.regularization(params)
        for param in (each for each in held.declared if each.frozen):
            value = params[param.name]
            require(
                value == value.new_tensor(param.initial),
                f"Frozen {param.name!r} has moved. Don't change `params` in place.",
            )
            require(
                param.constraint.check(value),
                f"Frozen {param.name!r} stays at an initial value that breaks its constraint.",
            )
        require(inside(held, raw, points), f"With {chosen} frozen, draws leave the support.")


def regularizers(space: ParameterSpace) -> None:
    for name, weight in space.weights.items():
        require(0 <= weight < torch.inf, f"The weight of {name!r} must be finite and not negative.")

    def sound(raw: Tensor) -> None:
        params = space.values(raw.requires_grad_()[None])
        for name in space.weights:
            value = getattr(space.shape, name)(params)
            require(value.shape == (1,), f"Regularizer {name!r} must keep the batch's dimensions.")
            require(value.isfinite(), f"Regularizer {name!r} isn't finite.")
            require(value > -1e-3, f"Regularizer {name!r} is negative, so it may have no minimum.")
            slope = _gradient(value.sum(), raw)
            require(slope.isfinite(), f"The gradient of regularizer {name!r} isn't finite.")

    for_raw_values(space, FAR, sound)
    # Parameters may be frozen under these options, so each is tried on the values themselves.
    values = space.values(space.initial() + torch.randn(8, space.size))
    params = {key: value.clone().requires_grad_() for key, value in values.items()}
    for name in space.weights:
        acts = getattr(space.shape, name)(params).requires_grad
        require(acts, f"Regularizer {name!r} has no gradient, so can't act.")


def _gradient(value: Tensor, raw: Tensor) -> Tensor:
    if not value.requires_grad:
        return torch.zeros_like(raw)
    return torch.autograd.grad(value, raw, retain_graph=True, materialize_grads=True)[0]
