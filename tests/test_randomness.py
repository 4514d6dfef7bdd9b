import threading

import numpy as np
import pytest
import torch
from torch import distributions

from sharp import LiveProjection, ShaRP
from sharp.randomness import seeded

ONES = torch.ones(5)


@pytest.mark.parametrize(
    "law",
    [
        distributions.Beta(ONES, ONES),
        distributions.Binomial(50, ONES / 2),
        distributions.Categorical(torch.ones(5, 99)),
        distributions.Cauchy(ONES, ONES),
        distributions.Laplace(ONES, ONES),
        distributions.MultivariateNormal(ONES, torch.eye(5)),
        distributions.Normal(ONES, ONES),
        distributions.Poisson(99 * ONES),
        distributions.StudentT(ONES),
        distributions.VonMises(ONES, ONES),
        distributions.Weibull(ONES, ONES),
    ],
    ids=lambda law: type(law).__name__,
)
def test_a_sampler_draws_from_the_stream_alone(law):
    before, draws = torch.get_rng_state(), []
    for seed in (1, 1, 2):
        with seeded(seed):
            draws.append(law.sample().tolist())
    assert draws[0] == draws[1] != draws[2]
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    "options",
    [
        {"shape": "triangle", "pca_components": 3},
        {"shape": "sphere", "n_components": 3, "clusterer": "agglomerative"},
        {"shape": "square", "method": "variational"},
    ],
    ids=str,
)
def test_a_seed_repeats_while_another_thread_draws(blobs, options):
    def fit():
        return ShaRP(effort=0.1, random_state=0, **options).fit_transform(blobs[0])

    def draw():
        while not done.wait(1e-3):
            drawn.append(float(torch.rand((), dtype=torch.float64)))

    done, drawn, alone = threading.Event(), [], fit()
    (thread := threading.Thread(target=draw)).start()
    try:
        np.testing.assert_array_equal(fit(), alone)
    finally:
        done.set()
        thread.join()
    assert len(set(drawn)) == len(drawn)  # its stream wasn't wound back either


def test_steering_leaves_the_global_stream_alone(blobs):
    before = torch.get_rng_state()
    live = LiveProjection(blobs[0], shape="triangle", max_rows=200, random_state=0)
    live.set(weights={0: 3}, shape="square").step(50).to_model()
    assert torch.equal(torch.get_rng_state(), before)
