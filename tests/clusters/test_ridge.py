import pytest
import torch
from measures import normal

from sharp.clusters.cholesky import Cholesky
from sharp.clusters.design import Design
from sharp.clusters.ridge import Ridge, normal_equations


def design_of(matrix):
    return Design(lambda rows: rows, matrix)


@pytest.mark.parametrize("held_cells", [0, 10**6])
def test_the_normal_equations_are_the_plain_products(held_cells, monkeypatch):
    monkeypatch.setattr("sharp.clusters.design.HELD_CELLS", held_cells)
    design, targets = 3 + normal(6000, 20), normal(6000, 2, seed=1)
    gram, moments = normal_equations(design_of(design), targets)
    assert torch.allclose(gram, design.T @ design)
    assert torch.allclose(moments[:, :2], design.T @ targets)
    assert torch.allclose(moments[:, 2], design.sum(0))


def predictions(matrix, targets, ridge):
    design = design_of(matrix)
    solution = Ridge(design, *normal_equations(design, targets), ridge)
    return solution.predictions(torch.arange(len(design)), targets)


def test_balanced_labels_dont_predict_the_other_class():
    """The plain mean of the other three would be −⅓ of a row's own target."""
    ones, targets = torch.ones(4, 1).double(), torch.tensor([[1.0], [1], [-1], [-1]]).double()
    for each in predictions(ones, targets, 1e-9):
        assert each.abs().max() < 1e-6


@pytest.mark.parametrize(("count", "width", "ridge"), [(12, 5, 0.01), (12, 5, 10), (900, 300, 1)])
def test_the_leave_one_out_formula_equals_fitting_again(count, width, ridge):
    design, targets = 1 + normal(count, width), normal(count, 2, seed=1)
    left_out = predictions(design, targets := targets - targets.mean(0), ridge)[1]
    for row in range(0, count, count // 12):
        others = torch.arange(count) != row
        gram = design[others].T @ design[others] + ridge * torch.eye(width)
        centred = targets[others] - targets[others].mean(0)
        weights = torch.linalg.solve(gram, design[others].T @ centred)
        assert torch.allclose(left_out[row], design[row] @ weights, atol=1e-6)


def test_equal_columns_in_float32_give_finite_predictions():
    design, targets = (1e3 + normal(500, 1)).float().repeat(1, 50), normal(500, 2, seed=1)
    assert predictions(design, targets - targets.mean(0), 1e-9)[1].abs().max() < 1


def test_the_residual_freedom_is_the_rows_less_their_leverages():
    design = normal(9, 6)
    gram, moments = normal_equations(design_of(design), normal(9, 1))
    solution = Ridge(design_of(design), gram, moments, 2.0)
    hat = design @ (gram + 2 * torch.eye(6)).inverse() @ design.T
    assert solution.residual_freedom() == pytest.approx(9 - hat.trace())


def test_predictions_dont_depend_on_which_rows_were_asked_for_before():
    design, targets = design_of(normal(40, 6)), normal(40, 2, seed=1)
    solution, rows = Ridge(design, *normal_equations(design, targets), 1.0), torch.arange(40)
    solution.predictions(rows[::3], targets[::3])
    assert torch.allclose(
        solution.predictions(rows, targets)[1], predictions(design[:], targets, 1.0)[1]
    )


def test_the_banded_factor_is_the_cholesky_factor():
    matrix = normal(400, 300).T @ normal(400, 300)
    expected = torch.linalg.cholesky(matrix + 2 * torch.eye(300))
    assert torch.allclose(Cholesky.of(matrix, 2.0, torch.float64).lower, expected)
    matrix[-1, -1] = -3
    assert Cholesky.of(matrix, 2.0, torch.float64) is None


def test_a_design_that_isnt_finite_is_an_error_and_no_endless_loop():
    with pytest.raises(FloatingPointError):
        predictions(torch.full((5, 2), torch.nan).double(), normal(5, 2), 1.0)
