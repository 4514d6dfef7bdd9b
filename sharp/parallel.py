"""Applying a fitted model to many blocks of rows, lazily or on a Dask cluster."""

import copy
from collections import deque
from collections.abc import Iterable, Iterator
from functools import wraps
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from sharp.data.distributed import is_dask, whole_rows
from sharp.errors import needs_extra
from sharp.methods.placement import Placement

if TYPE_CHECKING:
    from sharp.estimator import ShaRP

BATCHES_PER_THREAD = 2
CONNECT_SECONDS = 10


def keeps_dask_lazy[Model](estimator: type[Model]) -> type[Model]:
    """For `set_output`, scikit-learn would load a Dask result. This makes it a Dask frame."""
    for name in ("transform", "fit_transform"):
        setattr(estimator, name, _unwrapped_for_dask(getattr(estimator, name)))
    return estimator


def _unwrapped_for_dask(method: Any) -> Any:
    @wraps(method)
    def chosen(model: Any, X: Any, *others: Any, **options: Any) -> Any:
        return (method.__wrapped__ if is_dask(X) else method)(model, X, *others, **options)

    return chosen


def lazily(model: "ShaRP", method: str, X: Any, dtype: DTypeLike | None, *width: int) -> Any:
    """A Dask array of what the method gives for each block. `dtype` None follows the input's."""
    import dask

    check_is_fitted(model)
    is_inverse = method == "inverse_transform"
    wanted = len(model.get_feature_names_out()) if is_inverse else model.n_features_in_
    if X.ndim != 2 or X.shape[1] != wanted:
        raise ValueError(f"{method} takes {wanted} columns, but got the shape {X.shape}.")
    shared = dask.delayed(_for_workers(model), traverse=False)
    framed = hasattr(X, "map_partitions")
    single = all(each == np.float32 for each in (X.dtypes if framed else [X.dtype]))
    empty = np.empty((0, *width), dtype or (np.float32 if single else np.float64))
    output = getattr(model, "_sklearn_output_config", {}).get("transform")
    named = method == "transform" and (output or get_config()["transform_output"]) != "default"
    names = model.get_feature_names_out().tolist() if named else None
    if framed:
        result = X.map_partitions(_answer, shared, method, empty, meta=empty)
        return result.to_dask_dataframe(names, X.index) if named else result
    X = whole_rows(X)
    layout = {"chunks": (X.chunks[0], width)} if width else {"drop_axis": 1}
    result = X.map_blocks(_answer, shared, method, empty=empty, meta=empty, **layout)
    return result.to_dask_dataframe(names) if named else result


def placements(
    model: "ShaRP", batches: Iterable[Any], scheduler: str | None = None
) -> Iterator[Placement]:
    """`model.place` of each batch, in order: here, or on the cluster at this address.

    Only a few batches are held at a time.
    """
    model = _quiet_copy(model)
    if scheduler is None:
        yield from map(model.place, batches)
        return
    with connected(scheduler) as client:
        from dask import delayed

        # A task rather than scattered data, so that it is made again if its worker dies.
        shared = client.compute(delayed(_for_workers(model), traverse=False))
        waiting: deque[Any] = deque()
        for batch in batches:
            waiting.append(client.submit(type(model).place, shared, batch, pure=False))
            # Counted each time, as workers may join.
            while len(waiting) > BATCHES_PER_THREAD * max(sum(client.nthreads().values()), 1):
                yield _result(waiting.popleft(), scheduler)
        while waiting:
            yield _result(waiting.popleft(), scheduler)


def connected(scheduler: str) -> Any:
    """A client of the cluster at this address."""
    with needs_extra("dask"):
        from distributed import Client

    try:
        return Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"No Dask scheduler answers at {scheduler}, which should be like tcp://HOST:8786."
        ) from error


def _result(future: Any, scheduler: str) -> Placement:
    try:
        return future.result()
    except ValueError:  # about the rows, as it would be here
        raise
    except Exception as error:
        raise ConnectionError(
            f"The cluster at {scheduler} failed ({type(error).__name__}: {str(error)[:200]}). "
            "Its scheduler and workers need this version of ShaRP, and the model's shape plugins."
        ) from error


def _quiet_copy(model: "ShaRP") -> "ShaRP":
    """A copy, so that a later fit doesn't change work that is still to be done."""
    return copy.copy(model).set_params(verbose=False)


def _for_workers(model: "ShaRP") -> "ShaRP":
    """Under "auto" they use their CPUs, or all of a machine's workers would open its first GPU."""
    model = _quiet_copy(model)
    return model.set_params(device="cpu") if model.device == "auto" else model


def _answer(block: Any, model: "ShaRP", method: str, empty: Any) -> Any:
    return np.asarray(getattr(model, method)(block), empty.dtype) if block.shape[0] else empty
