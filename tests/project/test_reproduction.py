import bz2
import gzip
import hashlib
import zipfile

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from benchmarks import data
from benchmarks.paper import experiments, figures, runs, sources
from benchmarks.paper.__main__ import main

PIXELS = np.random.default_rng(0).integers(0, 255, (8, 4), dtype=np.uint8)
LABELS = np.arange(8, dtype=np.uint8) % 2


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A small copy of each public source, in its own format."""
    halves = {"train": slice(5), "test": slice(5, None)}
    arrays = {f"x_{part}": PIXELS[rows].reshape(-1, 2, 2) for part, rows in halves.items()}
    np.savez(tmp_path / "mnist.npz", **arrays, y_train=LABELS[:5], y_test=LABELS[5:])
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(bytes(16) + bytes(PIXELS)))
    (tmp_path / "train-labels-idx1-ubyte.gz").write_bytes(gzip.compress(bytes(8) + bytes(LABELS)))
    lines = [
        "{} 1:{} 2:{} 3:{} 4:{}\n".format(y + 1, *x) for x, y in zip(PIXELS, LABELS, strict=True)
    ]
    for name, rows in zip(["usps.bz2", "usps.t.bz2"], halves.values(), strict=True):
        (tmp_path / name).write_bytes(bz2.compress("".join(lines[rows]).encode()))
    with zipfile.ZipFile(tmp_path / "UCI HAR Dataset.zip", "w") as archive:
        for name, values in {"X": PIXELS, "y": LABELS}.items():
            with archive.open(f"UCI HAR Dataset/train/{name}_train.txt", "w") as file:
                np.savetxt(file, values)
    articles = np.array([[4, 9, 9], [4], [7, 9], [1]], dtype=object)
    np.savez(tmp_path / "reuters.npz", x=articles, y=[3, 3, 3, 0])
    for host in ("KERAS", "LIBSVM", "UCI"):
        monkeypatch.setattr(sources, host, f"file://localhost{tmp_path.as_posix()}")
    return tmp_path


@pytest.mark.parametrize("name", ["mnist", "fashion_mnist", "usps", "har"])
def test_a_missing_data_set_is_downloaded(mirror, name):
    with np.load(sources.locate(name, mirror / "data")) as file:
        np.testing.assert_array_equal(file["X"], PIXELS)
        np.testing.assert_array_equal(file["y"], LABELS)


def test_reuters_is_unpickled_only_with_its_checksum(mirror, monkeypatch):
    with pytest.raises(OSError, match="checksum"):
        sources.locate("reuters", mirror / "data")
    checksum = hashlib.sha256((mirror / "reuters.npz").read_bytes()).hexdigest()
    monkeypatch.setattr(sources, "REUTERS_SHA256", checksum)
    monkeypatch.setattr(sources, "REUTERS_TOPICS", 1)
    X, y = data.read(sources.locate("reuters", mirror / "data"))
    assert (X > 0).tolist() == [[1, 0, 1], [1, 0, 0], [0, 1, 1]]
    assert y.tolist() == [3, 3, 3]


@pytest.mark.filterwarnings("ignore")
def test_the_reproduction_writes_everything_and_resumes(blobs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # UMAP takes half a minute to compile.
    umap = experiments.Variant("UMAP")
    first = [each for each in experiments.TABLES[1] if each != umap]
    monkeypatch.setitem(experiments.TABLES, 1, first)
    monkeypatch.setitem(experiments.FIGURES, 1, first)
    monkeypatch.setattr(figures, "TIMED", experiments.ours())
    np.savez("usps_small.npz", X=blobs[0], y=blobs[1])
    (tmp_path / "paper.csv").write_text(
        "table,dataset,method,shape,continuity\n1,usps,ShaRP-GT,,0.123\n2,usps,ShaRP-GT,triangle,0.4"
    )
    flags = "--data . --datasets usps --rows 100 --effort 0.05 --seeds 1 --published paper.csv"
    main(flags.split())

    rows = pd.read_csv("results/table1.csv").query("measure == 'continuity'")
    assert len(rows) == len(first)
    assert rows["median"].between(0.5, 1).all()
    assert rows.dropna(subset="published")["method"].tolist() == ["variational", "transport"]
    written = (tmp_path / "results/table2.md").read_text("utf-8")
    assert written.count("(0.400)") == 2
    assert all(imread(f"results/figure{number}.png").std() > 0 for number in (1, 2, 3, 4))

    monkeypatch.setattr(runs, "project", None)
    main(flags.split())
    assert (tmp_path / "results/table2.md").read_text("utf-8") == written
