"""Trying a property at many values of a shape's parameters."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import torch
from torch import Tensor

from sharp.errors import needs_extra
from sharp.randomness import seeded
from sharp.shapes.parameters import ParameterSpace, repeated

with needs_extra("testing"):
    from hypothesis import HealthCheck, Phase, example, given, note, settings
    from hypothesis import strategies as st
    from hypothesis.configuration import set_hypothesis_home_dir

NEAR = (0.75,)
"""How far raw values go from the prior, where a property is checked by sampling."""
FAR = (1.0, 4.0, 128.0)
"""The same, for what must hold whatever a network outputs."""


def require(holds: Tensor | bool, fault: str) -> None:
    """Unlike `assert`, this holds under `python -O`."""
    if not torch.as_tensor(holds).all():
        raise AssertionError(fault)


@contextmanager
def leaving_no_files() -> Iterator[None]:
    """Hypothesis would put its caches in the user's folder."""
    with TemporaryDirectory() as caches:
        set_hypothesis_home_dir(caches)
        try:
            yield
        finally:
            set_hypothesis_home_dir(None)


def for_raw_values(
    space: ParameterSpace, reaches: tuple[float, ...], law: Callable[[Tensor], None]
) -> None:
    """Run `law` on raw vectors about the prior's. A failure is shrunk, and notes its parameters."""
    start = space.initial()
    steps = st.one_of(
        [
            st.lists(st.floats(-reach, reach, width=32), min_size=space.size, max_size=space.size)
            for reach in reaches
        ]
    )

    @settings(
        max_examples=8 * len(reaches),
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.explicit, Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        print_blob=False,
        suppress_health_check=list(HealthCheck),
    )
    @example([0.0] * space.size)
    @example([max(reaches)] * space.size)
    @example([-max(reaches)] * space.size)
    @given(steps)
    def at_raw_values(step: list[float]) -> None:
        raw = start + start.new_tensor(step)
        values = {name: value.tolist() for name, value in space.values(raw).items()}
        note(f"Parameters: {values}")
        with seeded(0):
            law(raw)

    at_raw_values()


def drawn(space: ParameterSpace, raw: Tensor, count: int) -> Tensor:
    """Draws for one raw vector, always from the same noise."""
    with seeded(0):
        return space.shape.sample(repeated(space.values(raw), count))


def inside(space: ParameterSpace, raw: Tensor, points: Tensor) -> Tensor:
    return space.shape.contains(repeated(space.values(raw), len(points)), points.float())
