import pytest
import torch
from measures import normal

from sharp.clusters.ridge import RidgePath, gram_matrix


def test_the_gram_matrix_is_the_plain_product():
    design = 3 + normal(1500, 200)
    assert torch.allclose(gram_matrix(design), design.T @ design)


def test_the_mean_of_the_others_predicts_a_row_that_is_left_out():
    ones, targets = torch.ones(3, 1).double(), torch.tensor([[1.0], [2], [6]]).double()
    (solution,) = RidgePath(ones, gram_matrix(ones), torch.arange(3)).solve(targets, (1e-9,))
    assert solution.fitted.flatten().tolist() == pytest.approx([3, 3, 3])
    assert solution.left_out.flatten().tolist() == pytest.approx([4, 3.5, 1.5])


@pytest.mark.parametrize("ridge", [0.01, 10.0])
def test_the_leave_one_out_formula_equals_fitting_again(ridge):
    design, targets = normal(12, 5), normal(12, 2, seed=1)
    (solution,) = RidgePath(design, gram_matrix(design), torch.arange(12)).solve(targets, (ridge,))
    for row in range(12):
        others = torch.arange(12) != row
        gram = design[others].T @ design[others] + ridge * torch.eye(5)
        weights = torch.linalg.solve(gram, design[others].T @ targets[others])
        assert torch.allclose(solution.left_out[row], design[row] @ weights, atol=1e-6)


def test_balanced_labels_dont_predict_the_other_class():
    design, targets = torch.ones(4, 1).double(), torch.tensor([[1.0], [1], [-1], [-1]]).double()
    path = RidgePath(design, gram_matrix(design), torch.arange(4))
    assert torch.allclose(path.solve(targets, (1e-9,))[0].left_out, -targets / 3)
    assert path.solve_centred(targets, (1e-9,))[0].left_out.abs().max() < 1e-6
