import pytest
import torch
from measures import normal

from sharp.clusters.ridge import Ridge, gram_matrix, moments


def test_the_gram_matrix_is_the_plain_product():
    design = 3 + normal(1500, 200)
    assert torch.allclose(gram_matrix(design), design.T @ design)


def predictions(design, targets, ridge):
    solution = Ridge(design, gram_matrix(design), moments(design, targets), ridge)
    return solution.predictions(torch.arange(len(design)), targets)


def test_balanced_labels_dont_predict_the_other_class():
    """The plain mean of the other three would be −⅓ of a row's own target."""
    ones, targets = torch.ones(4, 1).double(), torch.tensor([[1.0], [1], [-1], [-1]]).double()
    for each in predictions(ones, targets, 1e-9):
        assert each.abs().max() < 1e-6


@pytest.mark.parametrize("ridge", [0.01, 10.0])
def test_the_leave_one_out_formula_equals_fitting_again(ridge):
    design, targets = 1 + normal(12, 5), normal(12, 2, seed=1)
    left_out = predictions(design, targets := targets - targets.mean(0), ridge)[1]
    for row in range(12):
        others = torch.arange(12) != row
        gram = design[others].T @ design[others] + ridge * torch.eye(5)
        centred = targets[others] - targets[others].mean(0)
        weights = torch.linalg.solve(gram, design[others].T @ centred)
        assert torch.allclose(left_out[row], design[row] @ weights, atol=1e-6)


def test_equal_columns_in_float32_give_finite_predictions():
    design, targets = (1e3 + normal(500, 1)).float().repeat(1, 50), normal(500, 2, seed=1)
    assert predictions(design, targets - targets.mean(0), 1e-9)[1].abs().max() < 1


def test_the_residual_freedom_is_the_rows_less_their_leverages():
    design = normal(9, 6)
    solution = Ridge(design, gram := gram_matrix(design), moments(design, normal(9, 1)), 2.0)
    hat = design @ (gram + 2 * torch.eye(6)).inverse() @ design.T
    assert solution.residual_freedom() == pytest.approx(9 - hat.trace())
