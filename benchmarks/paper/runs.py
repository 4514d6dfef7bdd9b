"""Each run's result is a file, so that an interrupted reproduction goes on where it stopped."""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.paper.experiments import project
from benchmarks.paper.sources import locate
from sharp import metrics
from sharp.atomic import replacing

WARM_UP_ROWS = 200


@dataclass
class Runs:
    dataset: str
    data_folder: Path
    results: Path
    rows: int
    effort: float
    _split: tuple = ()
    _warm: set = field(default_factory=set)

    def points(self, variant):
        """The plot of seed 0, and its labels."""
        result = self._result(variant, 0, self.rows, scored=False)
        return np.array(result["points"]), np.array(result["labels"])

    def scores(self, variant, seed):
        return self._result(variant, seed, self.rows, scored=True)["scores"]

    def seconds(self, variant, rows):
        """The number of rows that were fitted, and the time that it took."""
        result = self._result(variant, "timed", rows, scored=False)
        return len(result["points"]), result["seconds"]

    def _result(self, variant, seed, rows, *, scored):
        name = f"{variant} seed={seed} rows={rows} effort={self.effort:g}.json"
        path = self.results / "runs" / self.dataset / name
        if path.exists() and ("scores" in (result := json.loads(path.read_text())) or not scored):
            return result
        print(self.dataset, path.stem, flush=True)
        result = self._run(variant, seed, rows, scored)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(json.dumps(result))
        return result

    def _run(self, variant, seed, rows, scored):
        if not self._split:
            self._split = data.split(*data.read(locate(self.dataset, self.data_folder)), self.rows)
        X, y, X_new, _ = self._split
        X, y = X[:rows], y[:rows]
        if seed == "timed":
            seed = 0
            if variant not in self._warm:
                project(variant, self.dataset, X[:WARM_UP_ROWS], y[:WARM_UP_ROWS], seed, 0.01)
                self._warm.add(variant)
        start = time.perf_counter()
        model, Z = project(variant, self.dataset, X, y, seed, self.effort)
        result = {"seconds": time.perf_counter() - start}
        if scored:
            scores = result["scores"] = dict(metrics.evaluate(X, Z, y))
            if variant.technique.startswith(("ShaRP", "SSNP", "AE")):
                scores["train_mse"] = metrics.inverse_mse(model, X)
                scores["test_mse"] = metrics.inverse_mse(model, X_new)
            if variant.method:
                shape = model.shape, model.shape_params
                scores["shape_fidelity"] = metrics.shape_fidelity(Z, model.labels_, *shape)
        return result | {"points": Z.tolist(), "labels": y.tolist()}
