"""Sharing work among cores. The suite runs on one, so these ask for more."""

import re
import threading

import numpy as np
import pytest
import torch
from sklearn.datasets import make_blobs
from threadpoolctl import threadpool_info, threadpool_limits

from sharp import ShaRP
from sharp.blocks import in_blocks
from sharp.threads import both, cores, one_thread, side_by_side


@pytest.fixture
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    limit = threadpool_limits(3, "blas")
    yield
    limit.restore_original_limits()
    torch.set_num_threads(before)


def limits():
    inside_torch = re.findall(r"max_threads\(\) : (\d+)", torch.__config__.parallel_info())
    outside = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    return {*map(int, inside_torch), *outside}


def test_every_library_is_held_to_one_thread_and_then_let_go(three_threads):
    before = limits()
    assert both(limits, limits) == ({1}, {1})
    with threadpool_limits(2, "blas"):  # which other threads then can't change
        assert list(side_by_side(lambda _: limits(), range(4))) == [{1}] * 4
    assert limits() == before != {1}


def test_the_limit_ends_with_the_last_of_several_fits(three_threads):
    before, inside, leave = limits(), threading.Event(), threading.Event()

    def other():
        with one_thread():
            inside.set()
            leave.wait()

    with one_thread():
        (thread := threading.Thread(target=other)).start()
        inside.wait()
    leave.set()
    thread.join()
    assert limits() == before


def test_workers_share_the_cores_out(three_threads):
    assert list(side_by_side(lambda _: cores(), range(5))) == [1] * 5


def test_blocks_come_back_in_order_and_their_errors_too(three_threads):
    rows = torch.arange(5000.0)[:, None]
    assert in_blocks(torch.sqrt, rows, 2**12).equal(rows.sqrt())
    with pytest.raises(IndexError):
        in_blocks(lambda block: torch.zeros(4000)[block.long()], rows, 2**12)


def test_the_number_of_cores_doesnt_change_the_picture(three_threads):
    X, y = make_blobs(3600, 100, centers=3, cluster_std=25, random_state=0)
    model = ShaRP(effort=0.2, random_state=0)
    shared = model.fit_transform(X, y)
    with one_thread(1):
        np.testing.assert_allclose(model.fit_transform(X, y), shared, atol=1e-9)
