"""Rows in single precision, and a GPU or its stand-in."""

import pickle
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.datasets import make_blobs
from stand_in_device import DEVICE, StandIn
from toy_shapes import Ring

import sharp
from sharp import ShaRP, hardware, parallel
from sharp.metrics import trustworthiness
from sharp.model import passes
from sharp.threads import one_thread

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(params=["stand-in", pytest.param("cuda", marks=needs_gpu)])
def device(request, monkeypatch):
    """Makes "auto" mean that device, however few the rows."""
    monkeypatch.setattr(passes, "GPU_ROWS", 1)
    monkeypatch.setattr(hardware, "AUTO_ROWS", 1)
    if request.param == "cuda":
        yield None
        return
    monkeypatch.setattr(hardware, "GPU", DEVICE)
    monkeypatch.setattr(hardware, "device_fault", lambda device: None)
    with StandIn() as mode, one_thread(1):  # other threads wouldn't be in that mode
        yield mode


def test_a_device_runs_the_heavy_stages_and_matches_the_cpus_quality(device, digits):
    X = digits[0][:900]
    options = {"pca_components": 30, "max_rows": 600, "effort": 0.4, "random_state": 0}
    model = ShaRP(**options)
    Z = model.fit_transform(X)
    on_cpu = ShaRP(device="cpu", **options).fit_transform(X)
    assert trustworthiness(X, Z) > trustworthiness(X, on_cpu) - 0.01
    np.testing.assert_array_equal(ShaRP(**options).fit_transform(X), Z)
    np.testing.assert_allclose(model.set_params(device="cpu").transform(X), Z, atol=1e-6)
    assert b"cuda" not in pickle.dumps(model._model)
    if device:
        stages = {"mm", "topk", "linalg_cholesky_ex", "exp2_"}
        assert stages <= device.used.keys()


@pytest.mark.parametrize(
    "options",
    [
        {"unlabeled": 0, "metric": "cosine", "pca_components": 3},
        {"noise_label": 0, "membership": "given"},
        {"shape": Ring()},
        {"shape": "sphere", "n_components": 3},
    ],
    ids=str,
)
def test_a_device_places_rows_as_the_cpu_does(device, blobs, options):
    X, y = blobs
    X = sparse.csr_array(X) if "metric" in options else X
    model = ShaRP(effort=0.1, random_state=0, **options).fit(X, y)
    found, wanted = model.place(X), model.set_params(device="cpu").place(X)
    for name, values in vars(wanted).items():
        np.testing.assert_allclose(getattr(found, name), values, atol=1e-6, err_msg=name)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a torch whose GPU doesn't work")
def test_a_gpu_that_is_counted_but_doesnt_work_is_passed_over(monkeypatch, blobs):
    monkeypatch.setattr(hardware, "AUTO_ROWS", 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert hardware.choose_device("auto", 10**6) == hardware.CPU
    assert np.isfinite(ShaRP(effort=0.1).fit_transform(blobs[0])).all()
    with pytest.raises(ValueError, match="Invalid device='cuda': it doesn't work"):
        ShaRP(device="cuda").fit(blobs[0])


@pytest.mark.parametrize(("name", "falls_back"), [("auto", True), ("cuda", False)])
def test_only_auto_starts_over_when_the_gpu_fills_up(monkeypatch, name, falls_back):
    def job(device):
        if device != hardware.CPU:
            raise torch.OutOfMemoryError
        return "done"

    monkeypatch.setattr(hardware, "device_fault", lambda device: None)
    with nullcontext() if falls_back else pytest.raises(torch.OutOfMemoryError):
        assert hardware.on_chosen_device(name, 10**6, job) == "done"


@pytest.mark.parametrize("name", ["cpu", "auto"])
def test_the_cpu_leaves_cuda_and_the_default_device_alone(
    monkeypatch, quick, blobs, name, tmp_path
):
    X, y = blobs[0][:120], blobs[1][:120]
    wanted = quick(device=name, effort=0.05).fit_transform(X, y)
    for probe in ("is_available", "device_count"):
        monkeypatch.setattr(torch.cuda, probe, lambda: pytest.fail("CUDA was touched"))
    with torch.device("meta"):
        quick(device=name, effort=0.05).fit(X, y).save(tmp_path / "m")
        model = sharp.load(tmp_path / "m")
        np.testing.assert_array_equal(model.transform(X), wanted)
        assert np.isfinite(model.reshape("square").inverse_transform(wanted)).all()
        assert np.isfinite(model.score(X, y) + model.predict_proba(X)).all()


def test_a_model_of_a_gpu_that_this_machine_lacks_can_be_steered(blobs, tmp_path):
    X = blobs[0][:120]
    ShaRP(effort=0.1, random_state=0).fit(X).set_params(device="cuda:7").save(tmp_path / "m")
    model = sharp.load(tmp_path / "m")
    again = sharp.LiveProjection.from_model(model, X).to_model()
    np.testing.assert_allclose(again.transform(X), model.transform(X), atol=0.05)


def test_dask_workers_use_a_gpu_only_if_it_is_named():
    found = [parallel._for_workers(ShaRP(device=name)).device for name in ("auto", "cuda")]
    assert found == ["cpu", "cuda"]


@needs_gpu
def test_the_variational_method_trains_on_a_gpu(blobs):
    model = ShaRP(method="variational", device="cuda", effort=0.3, random_state=0).fit(*blobs)
    assert model.holdout_accuracy_ > 0.9
    assert b"cuda" not in pickle.dumps(model._model)


@pytest.fixture(scope="module")
def single(digits):
    X, y = digits[0].astype(np.float32), digits[1]
    return ShaRP("square", effort=0.5, random_state=0).fit(X[:800], y[:800]), X


def test_single_precision_moves_a_row_only_by_rounding(single):
    model, X = single
    np.testing.assert_allclose(model.transform(X), model.transform(X.astype(float)), atol=1e-4)
    np.testing.assert_allclose(model.transform(X[5:6]), model.transform(X)[5:6], atol=1e-4)


def test_rounding_never_chooses_the_cluster(single):
    model, X = single
    labels = model.predict(X)
    near, far = X[labels == 3][:100], X[labels == 8][:100]
    for _ in range(24):  # down to rows that lie on the border, to the last bit
        middle = (near + far) / 2
        same = (model.predict(middle.astype(float)) == 3)[:, None]
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    assert (model.predict(near) == 3).all()
    assert (model.predict(far) != 3).all()


@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_rows_whose_squares_leave_single_precision_are_still_placed(digits, size):
    X = digits[0][:300].astype(np.float32)
    model = ShaRP(metric="cosine", effort=0.2, random_state=0).fit(X)
    np.testing.assert_allclose(model.transform(X * np.float32(size)), model.transform(X), atol=1e-3)


def test_detail_that_single_precision_would_blur_is_placed_in_double():
    X = make_blobs(600, 4, centers=2, cluster_std=1e-3, random_state=0)[0].astype(np.float32)
    model = ShaRP(n_clusters=1, effort=0.3, random_state=0).fit(X)
    np.testing.assert_allclose(model.transform(X), model.transform(X.astype(float)), atol=1e-6)


@pytest.mark.parametrize(("rare", "blend"), [(3, "auto"), (8, "auto"), (100, 1)])
def test_shapes_never_magnify_rounding_until_it_shows(rare, blend):
    X, y = make_blobs([300, 300, rare], 20, random_state=0)
    X, model = X.astype(np.float32), ShaRP(class_blend=blend, random_state=0)
    Z = model.fit_transform(X, y)
    np.testing.assert_array_equal(model.transform(X), Z)
    for each in (model, model.reshape("triangle")):
        np.testing.assert_allclose(each.transform(X), each.transform(X.astype(float)), atol=1e-3)
    assert (np.ptp(Z[y == 0].T, axis=1).max() < 1e-6) == (blend == 1)


def test_chunks_on_several_threads_come_back_in_order(single, monkeypatch):
    model, X = single
    wanted = model.transform(X)
    monkeypatch.setattr(passes, "CHUNK_ROWS", (10, 100))
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    np.testing.assert_allclose(model.transform(X), wanted, atol=1e-6)


def test_a_callers_rounded_products_leave_the_plot_alone(single):
    model, X = single
    wanted = model.transform(X)
    torch.set_float32_matmul_precision("medium")
    try:
        np.testing.assert_allclose(model.transform(X), wanted, atol=1e-4)
    finally:
        torch.set_float32_matmul_precision("highest")
