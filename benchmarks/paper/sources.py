"""The paper's five data sets, from a folder or else from their public sources."""

import gzip
import zipfile

import numpy as np
from sklearn.datasets import fetch_file, load_svmlight_files
from sklearn.feature_extraction.text import TfidfVectorizer

from sharp.atomic import replacing

KERAS = "https://storage.googleapis.com/tensorflow/tf-keras-datasets"
LIBSVM = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass"
UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases/00240"
REUTERS_SHA256 = "d6586e694ee56d7a4e65172e12b3e987c03096cb01eab99753921ef915959916"
REUTERS_TOPICS = 6
REUTERS_WORDS = 5000


def locate(name, folder):
    """The file NAME.npz, or a variant such as NAME_recomputed.npz. A missing one is downloaded."""
    if found := sorted([*folder.glob(f"{name}.npz"), *folder.glob(f"{name}_*.npz")]):
        return found[0]
    downloads = folder / "downloads"
    downloads.mkdir(parents=True, exist_ok=True)
    X, y = SOURCES[name](lambda url, sha256=None: fetch_file(url, downloads, sha256=sha256))
    with replacing(folder / f"{name}.npz") as draft:
        np.savez_compressed(draft, X=X.reshape(len(y), -1), y=y)
    return folder / f"{name}.npz"


def _mnist(fetch):
    with np.load(fetch(f"{KERAS}/mnist.npz")) as file:
        return [np.concatenate([file[f"{each}_train"], file[f"{each}_test"]]) for each in "xy"]


def _fashion_mnist(fetch):
    header_bytes = {"images-idx3": 16, "labels-idx1": 8}
    return [
        np.frombuffer(
            gzip.decompress(fetch(f"{KERAS}/train-{part}-ubyte.gz").read_bytes())[skipped:], "u1"
        )
        for part, skipped in header_bytes.items()
    ]


def _usps(fetch):
    files = [str(fetch(f"{LIBSVM}/{name}")) for name in ("usps.bz2", "usps.t.bz2")]
    X, y, X_test, y_test = load_svmlight_files(files)
    return np.vstack([X.toarray(), X_test.toarray()]), np.concatenate([y, y_test]) - 1


def _har(fetch):
    with zipfile.ZipFile(fetch(f"{UCI}/UCI%20HAR%20Dataset.zip")) as archive:
        return [
            np.loadtxt(archive.open(f"UCI HAR Dataset/train/{each}_train.txt")) for each in "Xy"
        ]


def _reuters(fetch):
    # The articles are pickled lists, so the file is opened only if its checksum is the known one.
    with np.load(fetch(f"{KERAS}/reuters.npz", REUTERS_SHA256), allow_pickle=True) as file:
        articles, y = file["x"], file["y"]
    kept = np.isin(y, np.bincount(y).argsort()[-REUTERS_TOPICS:])
    words = TfidfVectorizer(analyzer=list, max_features=REUTERS_WORDS, dtype=np.float32)
    return words.fit_transform(articles[kept]).toarray(), y[kept]


SOURCES = {
    "mnist": _mnist,
    "fashion_mnist": _fashion_mnist,
    "har": _har,
    "reuters": _reuters,
    "usps": _usps,
}
