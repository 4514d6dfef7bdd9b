"""Tetrahedra, from a Dirichlet over barycentric coordinates."""

from torch import Tensor

from sharp import Located, Param, Params, Shape, hookimpl, regularizer
from sharp.shapes.builtin import barycentric

# Regular, standing on a face, with its corners on the unit sphere.
VERTICES = (
    (8**0.5 / 3, 0.0, -1 / 3),
    (-(2**0.5) / 3, 6**0.5 / 3, -1 / 3),
    (-(2**0.5) / 3, -(6**0.5) / 3, -1 / 3),
    (0.0, 0.0, 1.0),
)


class Tetrahedron(Located):
    """A pyramid with four triangular faces.

    ε is a mean of a regular tetrahedron's corners, with weights ~ Dirichlet(concentration).
    """

    name = "tetrahedron"
    dimensions = (3,)

    rotate: bool = True

    def params(self, dims: int) -> list[Param]:
        return [*super().params(dims), barycentric.concentration(4)]

    def sample(self, params: Params) -> Tensor:
        return self._mix(params, barycentric.sample(params["concentration"]))

    def from_cube(self, params: Params, cube: Tensor) -> Tensor:
        return self._mix(params, barycentric.from_cube(params["concentration"], cube))

    def contains(self, params: Params, points: Tensor) -> Tensor:
        # Each face lies a third from the middle, opposite a corner.
        toward_corners = self.standardize(params, points) @ points.new_tensor(VERTICES).T
        return toward_corners.amin(-1) >= -1 / 3 - self.slack(params)

    def outline(self, params: Params) -> Tensor:
        return self.place(params, params["centre"].new_tensor(VERTICES))

    @regularizer(0.64)
    def concentration(self, params: Params) -> Tensor:
        return barycentric.unevenness(params["concentration"])

    def _mix(self, params: Params, weights: Tensor) -> Tensor:
        return self.place(params, weights @ weights.new_tensor(VERTICES))


@hookimpl
def sharp_shapes() -> list[type[Shape]]:
    return [Tetrahedron]
