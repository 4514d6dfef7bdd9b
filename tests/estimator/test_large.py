"""Rows that don't fit in memory: mapped files, and Dask on a cluster of worker processes."""

import os
import signal
import socket
import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream
from sklearn.datasets import make_blobs

from sharp import ShaRP
from sharp.cli import main
from sharp.parallel import placements

OPTIONS = {"max_rows": 500, "effort": 0.3, "random_state": 0, "verbose": False}


@pytest.fixture(scope="module")
def table():
    X, y = make_blobs([2000, 2000, 10], 6, random_state=0)
    return X, np.array(["a", "b", "rare"])[y]


@pytest.fixture(scope="module")
def local(table):
    return ShaRP(**OPTIONS).fit(*table)


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def test_a_mapped_file_of_bytes_is_never_converted_whole(tmp_path):
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.uint8, (60_000, 400))
    y = np.arange(len(X)) % 2
    X[:] = np.random.default_rng(0).integers(0, 100, X.shape, np.uint8) + 100 * y[:, None]
    tracemalloc.start()
    Z = ShaRP(pca_components=5, **OPTIONS).fit_transform(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * X.nbytes  # as floats it would take 8 times
    np.testing.assert_allclose(Z, ShaRP(pca_components=5, **OPTIONS).fit_transform(X * 1.0, y))


def test_a_dask_array_gives_the_local_results_lazily(client, table, local):
    X, y = table
    lazy = da.from_array(X, chunks=((1500, 0, 2510), (4, 2)))
    model = ShaRP(**OPTIONS)
    Z = model.fit_transform(lazy, da.from_array(y, chunks=900))
    np.testing.assert_array_equal(model.labels_, y)
    assert isinstance(Z, da.Array)
    np.testing.assert_allclose(Z.compute(), local.transform(X), atol=1e-5)
    restored = local.inverse_transform(local.transform(X))
    np.testing.assert_allclose(local.inverse_transform(local.transform(lazy)).compute(), restored)
    np.testing.assert_array_equal(local.predict(lazy).compute(), y)
    np.testing.assert_allclose(local.predict_proba(lazy).compute(), local.predict_proba(X))
    np.testing.assert_allclose(local.score_samples(lazy).compute(), local.score_samples(X))


def test_a_dask_frame_keeps_its_names(client, table, local):
    frame = pd.DataFrame(table[0], columns=[*"abcdef"]).assign(label=table[1])
    lazy = dd.from_pandas(frame, npartitions=3)
    model = ShaRP(**OPTIONS).fit(lazy[[*"abcdef"]], lazy["label"])
    Z = model.transform(lazy[[*"abcdef"]])
    np.testing.assert_allclose(Z.compute(), local.transform(table[0]), atol=1e-5)
    np.testing.assert_allclose(model.inverse_transform(Z).compute(), table[0], atol=6)
    with pytest.raises(ValueError, match="feature names"):
        model.transform(lazy[[*"fedcba"]]).compute()
    with pytest.raises(ValueError, match="'label'"):
        ShaRP().fit(lazy)


def test_bad_dask_input_is_named(client, table, local):
    X = table[0].copy()
    X[-1, 3] = np.nan
    with pytest.raises(ValueError, match="NaN or infinity in column 3"):
        ShaRP(**OPTIONS).fit(da.from_array(X, chunks=(1000, 6)))
    with pytest.raises(ValueError, match="takes 6 columns"):
        local.transform(da.ones((10, 5)))


@pytest.mark.parametrize("large_cells", [0, 10**9], ids=["in batches", "whole"])
def test_the_commands_write_the_same_on_a_cluster(
    client, table, tmp_path, monkeypatch, large_cells
):
    monkeypatch.chdir(tmp_path)
    limits = {"LARGE_CELLS": large_cells, "SAMPLE_ROWS": (1, 200), "MAX_BATCH_ROWS": 400}
    for name, value in limits.items():
        monkeypatch.setattr(f"sharp.files.batches.{name}", value)
    monkeypatch.setattr("sharp.cli.streaming.SCHEDULED_CELLS", 6 * 400)
    pd.DataFrame(table[0], columns=[*"abcdef"]).assign(kind=table[1]).to_parquet("in.parquet")
    (tmp_path / "quick.toml").write_text("max_rows = 500\neffort = 0.3")

    remote = f"--scheduler {client.scheduler.address}"
    fit = "project in.parquet --label kind --config quick.toml"
    with get_task_stream(client) as stream:
        assert main(f"{fit} -o project.csv --model m {remote}".split()) == 0
        assert main(f"transform m in.parquet -o transform.csv {remote}".split()) == 0
    assert main(f"{fit} -o local.csv".split()) == 0

    placed = [task["worker"] for task in stream.data if task["key"].startswith("place")]
    assert (len(placed), len(set(placed))) == (22, 2)
    for name in ("project.csv", "transform.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(name), pd.read_csv("local.csv"), atol=1e-6)


def test_a_wrong_address_is_reported_before_the_file_is_read(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sharp.parallel.CONNECT_SECONDS", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        assert main(["project", str(tmp_path / "absent.csv"), "--scheduler", address]) == 1
    assert f"No Dask scheduler answers at {address}" in capsys.readouterr().err


def kill_once(block, marker):
    """Kills the worker that first meets the short, last block."""
    if len(block) < 500 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return block


def test_results_are_the_same_when_a_worker_is_killed_midway(client, table, local, tmp_path):
    X, marker = table[0], tmp_path / "killed"
    lazy = da.from_array(X, chunks=(500, 6)).map_blocks(kill_once, marker, meta=X[:0])
    np.testing.assert_allclose(local.transform(lazy).compute(), local.transform(X), atol=1e-9)
    assert marker.exists()


def test_batches_come_back_in_order_when_a_worker_is_killed(client, table, local):
    def batches():
        for number, batch in enumerate(np.array_split(table[0], 12)):
            if number == 7:
                os.kill(next(iter(client.run(os.getpid).values())), signal.SIGKILL)
            yield batch

    client.wait_for_workers(2)
    points = [each.points for each in placements(local, batches(), client.scheduler.address)]
    np.testing.assert_allclose(np.vstack(points), local.transform(table[0]), atol=1e-9)


@pytest.mark.parametrize("output", ["pandas", "polars"])
@pytest.mark.parametrize("framed", [False, True])
def test_a_dask_transform_stays_lazy_with_frames_as_output(blobs, output, framed):
    frame = pd.DataFrame(blobs[0], index=np.arange(400) + 7, columns=[*"abcdef"])
    frame["kind"] = np.array([*"pqrs"])[blobs[1]]
    X, lazy = (
        (frame, dd.from_pandas(frame, 3)) if framed else (blobs[0], da.from_array(blobs[0], 150))
    )
    model = ShaRP(effort=0.1, random_state=0).fit(X)
    wanted = model.transform(X)
    found = model.set_output(transform=output).transform(lazy)
    assert isinstance(found, dd.DataFrame)
    assert found.columns.tolist() == ["sharp0", "sharp1"]
    np.testing.assert_allclose(found.compute(), wanted)
    assert found.compute().index[-1] == 399 + 7 * framed
