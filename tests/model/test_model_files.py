import json
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from toy_shapes import Ring

import sharp
from sharp import ModelFileError, ShaRP
from sharp.model import file as model_files


@pytest.fixture(scope="module")
def saved(fitted, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "m.sharp"
    fitted.save(path)
    return path


def rewritten(source, target, change):
    arrays = dict(np.load(source))
    header = change(arrays["header"].tobytes().decode())
    with target.open("wb") as file:
        np.savez(file, **arrays | {"header": np.frombuffer(header.encode(), np.uint8)})
    return target


def test_a_loaded_model_is_whole(fitted, saved, blobs):
    loaded, X = sharp.load(saved), blobs[0]
    Z = fitted.transform(X)
    for name in ("transform", "predict", "predict_proba", "score_samples"):
        np.testing.assert_array_equal(getattr(loaded, name)(X), getattr(fitted, name)(X))
    np.testing.assert_array_equal(loaded.inverse_transform(Z), fitted.inverse_transform(Z))
    np.testing.assert_array_equal(*(m.reshape("square").transform(X) for m in (loaded, fitted)))
    np.testing.assert_array_equal(*(m.shapes_[1].contains(Z) for m in (loaded, fitted)))
    assert loaded.get_params() == fitted.get_params()
    assert loaded.holdout_accuracy_ == fitted.holdout_accuracy_
    assert not hasattr(loaded, "labels_")


def test_names_labels_and_options_survive(quick, blobs, tmp_path, registered):
    registered(Ring)
    frame, y = (
        pd.DataFrame(blobs[0], columns=[*"abcdeé"]),
        [["α", 1, "c", "d"][c] for c in blobs[1]],
    )
    model = quick({"α": Ring(hole=0.3), 1: "square"}, n_neighbors=np.int64(7)).fit(frame, y)
    model.save(tmp_path / "m")
    loaded = sharp.load(tmp_path / "m")
    assert loaded.shape == model.shape
    assert loaded.feature_names_in_.tolist() == [*"abcdeé"]
    assert loaded.predict(frame).tolist() == model.labels_.tolist()
    np.testing.assert_array_equal(loaded.transform(frame), model.transform(frame))


def test_a_clusterer_object_is_saved_as_its_description(blobs, tmp_path):
    ShaRP(clusterer=KMeans(4), random_state=np.random.RandomState(0)).fit(blobs[0]).save(
        tmp_path / "m"
    )
    loaded = sharp.load(tmp_path / "m")
    assert loaded.clusterer == "KMeans(n_clusters=4)"
    assert len(loaded.reshape("square").shapes_) == 4


def test_the_file_is_plain_arrays_with_a_version(saved):
    with np.load(saved, allow_pickle=False) as archive:
        assert all(archive[name].dtype.kind in "biufU" for name in archive)
        assert json.loads(archive["header"].tobytes())["format_version"] == 2


def test_the_file_stops_growing_and_holds_no_training_row(tmp_path):
    X, y = make_blobs(120_000, 5, centers=3, random_state=0)
    X[0], y[0] = 25, 9
    X[1:15_000], y[1:15_000] = X[1:3001].repeat(5, axis=0)[1:], y[1:3001].repeat(5)[1:]
    sizes = []
    for n_rows in (30_000, 120_000):
        model = ShaRP(max_rows=500, random_state=0, verbose=False).fit(X[:n_rows], y[:n_rows])
        model.save(tmp_path / "m")
        sizes.append((tmp_path / "m").stat().st_size)
    assert sizes[1] < 1.05 * sizes[0]
    basis, novelty = (model._model.operator(name) for name in ("logits", "novelty"))
    held = [model._model.seeds.codes]
    held += [basis.basis.origin + basis.basis.centres, novelty.origin + novelty.landmarks]
    held += [it.origin + it.prototypes for it in model._model.operator("near").operators.values()]
    assert KDTree(X).query(model._model.preparation.restore(torch.cat(held)))[0].min() > 1e-3


@given(at=st.floats(0, 0.999), cut=st.booleans())
def test_damage_is_reported_or_harmless(fitted, saved, blobs, at, cut):
    content = bytearray(saved.read_bytes())
    index = int(at * len(content))
    content[index] ^= 0xFF
    damaged = saved.with_name("damaged")
    damaged.write_bytes(content[:index] if cut else content)
    try:
        outcome = sharp.load(damaged).transform(blobs[0])
    except ModelFileError as error:
        outcome = str(error)
    # A zip file has a few bytes, such as dates, that no checksum covers and nothing reads.
    assert "damaged" in str(outcome) or np.array_equal(outcome, fitted.transform(blobs[0]))


def test_other_files_are_refused_without_running_them(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    (tmp_path / "pickled").write_bytes(pickle.dumps(Trap()))
    np.savez(tmp_path / "objects.npz", header=np.array([Trap()]))
    for name in ("pickled", "objects.npz"):
        with pytest.raises(ModelFileError, match="isn't a ShaRP model"):
            sharp.load(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


def test_a_newer_format_says_to_upgrade(saved, tmp_path):
    newer = rewritten(saved, tmp_path / "m", lambda h: h.replace('_version": 2', '_version": 3'))
    with pytest.raises(ModelFileError, match=r"format version 3.*Upgrade"):
        sharp.load(newer)


def test_a_newer_operator_says_to_upgrade(saved, tmp_path):
    newer = rewritten(saved, tmp_path / "m", lambda h: h.replace("blend/1", "blend/2"))
    with pytest.raises(ModelFileError, match=r"operator 'blend/2'.*Upgrade"):
        sharp.load(newer)


def test_a_missing_plugin_is_named(saved, tmp_path):
    def rename(header):
        return header.replace('"triangle"', '"star"').replace(
            "sharp-projection", "sharp-shape-star"
        )

    with pytest.raises(ModelFileError, match=r"needs the shape 'star'. Install sharp-shape-star"):
        sharp.load(rewritten(saved, tmp_path / "m", rename))


def test_a_changed_plugin_doesnt_move_a_saved_figure(blobs, tmp_path, registered):
    class Upgraded(Ring):
        def sample(self, params):
            return 3 * super().sample(params)

        def contains(self, params, points):
            return super().contains(params, points / 3)

    registered(Ring)
    model = ShaRP("ring", random_state=0)
    Z = model.fit_transform(*blobs)
    model.save(tmp_path / "m")
    registered(Upgraded)
    np.testing.assert_array_equal(sharp.load(tmp_path / "m").transform(blobs[0]), Z)


def test_a_shape_that_couldnt_be_found_again_isnt_saved(blobs, tmp_path):
    with pytest.raises(ModelFileError, match=r"sharp.register\(Ring\)"):
        ShaRP(Ring()).fit(*blobs).save(tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_an_interrupted_save_keeps_the_old_file(fitted, tmp_path, monkeypatch):
    def interrupted(file, **_):
        file.write(b"half")
        raise KeyboardInterrupt

    (tmp_path / "m").write_bytes(b"old")
    monkeypatch.setattr(model_files.np, "savez", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fitted.save(tmp_path / "m")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_model_that_names_a_gpu_works_without_one(saved, blobs, tmp_path):
    path = rewritten(
        saved, tmp_path / "m", lambda h: h.replace('"device", "auto"', '"device", "cuda:7"')
    )
    loaded = sharp.load(path)
    assert loaded.device == "cuda:7"
    assert np.isfinite(loaded.reshape("square").transform(blobs[0])).all()


@pytest.mark.parametrize(
    "names",
    [
        pd.interval_range(0.5, 4.5),
        pd.date_range("2020", periods=4, unit="ns"),
        pd.date_range("2020", periods=4).date,
        np.array([b"a", b"b", b"c", b"\xff"]),
    ],
    ids=["intervals", "timestamps", "dates", "bytes"],
)
def test_other_kinds_of_label_and_the_output_setting_survive(blobs, tmp_path, names):
    X, y = blobs
    ShaRP(effort=0.2, random_state=0).set_output(transform="pandas").fit(X, names[y]).save(
        tmp_path / "m"
    )
    loaded = sharp.load(tmp_path / "m")
    assert list(loaded.shapes_) == list(names)
    assert loaded.predict(X).tolist() == list(names[y])
    assert isinstance(loaded.transform(X), pd.DataFrame)
