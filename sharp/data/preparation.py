"""Learning the scaling and the principal components."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from torch import Tensor

from sharp.data.components import leading_components
from sharp.data.documents import Words
from sharp.data.encoding import Encoding
from sharp.data.features import Preparation, row_lengths
from sharp.data.rows import Rows
from sharp.data.scaling import Scale, fit_scaling
from sharp.hardware import CPU
from sharp.randomness import permutation
from sharp.threads import one_thread, side_by_side

MAX_UNREDUCED_CELLS = 2**29
PROBE_ROWS = 255
"""The rows that the medians come from. More would be slower, and centre the data no better."""
WORD_COMPONENTS = 200
"""Words have little in common, so they need more than measurements do. More gain nothing."""
COMPONENT_ROWS = 10_000
"""Enough to find the components of dense data. Sparse data has rare columns, and uses all."""


def automatic_components(usual: int | None, encoding: Encoding | None) -> int | None:
    """What `pca_components="auto"` means."""
    coders = () if encoding is None else encoding.coders.values()
    worded = any(isinstance(coder, Words) for coder in coders)
    return max(usual or 0, WORD_COMPONENTS) if worded else usual


@one_thread()
def fit_preparation(
    rows: Rows,
    scale: Scale,
    cosine: bool,
    n_components: int | None,
    weights: ArrayLike | None = None,
    device: torch.device = CPU,
    encoding: Encoding | None = None,
) -> Preparation:
    """`weights` multiply each column's squared differences, after `scale`.

    With an `encoding`, the rows came from it, and there is one weight for each of its columns.
    """
    n_rows, width = rows.shape
    # Documents have unit length, and get it back after the PCA, which shortens some more.
    cosine = cosine or (encoding is not None and encoding.is_documents)
    kept = n_components if n_components is not None and n_components < width else None
    if kept is None and n_rows * width > MAX_UNREDUCED_CELLS:
        raise ValueError(
            f"{n_rows} rows of {width} columns are too many to use unreduced. "
            "Set pca_components to 'auto' or a small number, or lower max_rows."
        )
    if kept is None and sparse.issparse(rows):
        rows = rows.toarray()
    offset, factor, knee = fit_scaling(rows, scale, encoding)
    if weights is not None:
        spread = np.asarray(weights, float)[slice(None) if encoding is None else encoding.sources]
        if not spread.any():
            raise ValueError("The weights are zero for every column that is used.")
        factor = factor * np.sqrt(spread / spread.max())
    probes = rows[permutation(n_rows)[:PROBE_ROWS].numpy()]
    bent = None if knee is None else torch.tensor(knee)
    if bent is not None:
        whole = Preparation(torch.zeros_like(bent), torch.ones_like(bent), False, 1.0, None, bent)
        probes = whole.scaled(probes)
    if not cosine and not sparse.issparse(rows):
        middle = slice((len(probes) - 1) // 2, len(probes) // 2 + 1)
        offset = np.sort(probes, axis=0)[middle].mean(0, np.float64)  # quicker than np.median
    factor = factor / _typical_size(probes, offset, factor)

    if not sparse.issparse(rows) and n_rows > COMPONENT_ROWS:
        rows = rows[permutation(n_rows)[:COMPONENT_ROWS].numpy()]
    # Until the components are known, a placeholder says that there will be some.
    placeholder = None if kept is None else torch.empty(0)
    plain = Preparation(torch.tensor(offset), torch.tensor(factor), cosine, 1.0, placeholder, bent)
    directions, lengths = _directions(plain, rows)
    usual = lengths[lengths > 0] if lengths.any() else lengths + 1
    radius = usual.median() if cosine else 3 * usual.quantile(0.9, interpolation="lower")
    plain = replace(plain, radius=float(radius))
    if kept is None:
        return plain
    drawn_in = _stretched(directions, (lengths * plain.stretch(lengths)).float(), device)
    return replace(plain, components=leading_components(drawn_in, kept))


def _typical_size(probes: Rows, offset: NDArray[np.float64], factor: NDArray[np.float64]) -> float:
    """The size of an ordinary value, found without squaring, which could overflow."""
    if sparse.issparse(probes):
        sizes = np.abs(probes.data * factor[probes.indices])
    else:
        sizes = np.abs((probes - offset) * factor).max(axis=1)
    return float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0


def _directions(plain: Preparation, rows: Rows) -> tuple[Rows, Tensor]:
    """The scaled rows at unit length, which float32 holds whatever their size, and the lengths."""

    def normalized(part: Rows) -> tuple[Rows, Tensor]:
        lengths = row_lengths(scaled := plain.scaled(part))
        return _stretched(scaled, torch.where(lengths > 0, 1 / lengths, 0)), lengths

    if plain.stays_sparse(rows):
        directions, lengths = normalized(rows)
        return directions.astype(np.float32), lengths
    directions = np.empty(rows.shape, np.float32)

    def fill(pair: tuple[Rows, Rows]) -> Tensor:
        found, lengths = normalized(pair[0])
        pair[1][:] = found.numpy()
        return lengths

    parts = zip(plain.parts(rows), plain.parts(directions), strict=True)
    return directions, torch.cat([*side_by_side(fill, [*parts])])


def _stretched(rows: Rows, factors: Tensor, device: torch.device = CPU) -> Rows:
    """Dense rows are changed in place, and come back as a tensor on the device."""
    if sparse.issparse(rows):
        return sparse.csr_array(sparse.diags_array(factors.numpy()) @ rows)
    return torch.from_numpy(rows).to(device).mul_(factors[:, None].to(device))
