"""From the user's columns to a few well-scaled features, and back."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.preprocessing import StandardScaler
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from sharp.hardware import CPU, DOUBLE, converted
from sharp.inputs.rows import Rows, chunks, float_type
from sharp.randomness import draw_seed

Scale = Literal["minmax", "standard"] | None

MAX_UNREDUCED_CELLS = 2**29
PROBE_ROWS = 255
COMPONENT_ROWS = 10_000
"""Enough to find the components of dense data. Sparse data has rare columns, and uses all."""
SINGLE_DECADES = 15


@dataclass(frozen=True)
class Preparation:
    """features = ρ((x − offset) ∘ factor) · components, where ρ only changes a row's length.

    For cosine, ρ makes it 1. Otherwise ρ draws in lengths past `radius` logarithmically, so that
    a few extreme rows can't take over the scale and the components. Sparse data has no offset,
    and so stays sparse.
    """

    offset: NDArray[np.float64]
    factor: NDArray[np.float64]
    cosine: bool
    radius: float
    """The length past which rows are drawn in or, for cosine, the length that is restored."""
    components: Tensor | None

    def features(self, rows: Rows, device: torch.device = CPU) -> Tensor:
        """Worked out on the device, and given on the CPU."""
        return self.reduced(rows, DOUBLE.to(device))[0].cpu()

    def reduced(self, rows: Rows, like: Tensor = DOUBLE) -> tuple[Tensor, Tensor]:
        """The features, and each row's distance from the span of the components, in their units.

        Both have the precision and the device of `like`.
        """
        parts = [self._reduced(chunk, like) for chunk in self._chunks(rows)]
        return torch.cat([kept for kept, _ in parts]), torch.cat([lost for _, lost in parts])

    def reduce(self, scaled: Rows | Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """`reduced`, for rows that are already scaled and have these lengths."""
        projected, stretch = self._project(scaled), self._stretch(lengths)
        kept = projected.norm(dim=1)
        lost = (lengths.square() - kept.square()).clamp(min=0).sqrt() * stretch
        features = projected * (self._stretch(kept) if self.cosine else stretch)[:, None]
        return features, lost * (self.components is not None)

    def scaled(self, rows: Rows) -> Rows:
        """The rows after offset and factor."""
        if sparse.issparse(rows) and self._keeps_sparse():
            scaled = sparse.csr_array(rows, dtype=np.float64, copy=True)
            scaled.data *= self.factor[scaled.indices]
            return scaled
        return self._dense(rows.toarray() if sparse.issparse(rows) else rows, DOUBLE).numpy()

    def restore(self, features: Tensor) -> NDArray[np.float64]:
        lengths = features.norm(dim=1, keepdim=True).clamp(min=1e-30)
        if self.cosine:
            features = features * self.radius / lengths
        else:
            far = self.radius * (lengths / self.radius - 1).exp()
            features = features * torch.where(lengths > self.radius, far / lengths, 1.0)
        if self.components is not None:
            features = features @ self.components.T.double()
        # A column of no weight is restored to its offset.
        return features.numpy() / np.where(self.factor > 0, self.factor, np.inf) + self.offset

    def _reduced(self, rows: Rows, like: Tensor) -> tuple[Tensor, ...]:
        if not sparse.issparse(rows):
            scaled = self._dense(rows, like)
            lengths = scaled.norm(dim=1)
            # Squares leave float32's range long before the values do.
            if like.dtype == torch.float64 or lengths.log10().abs().max() < SINGLE_DECADES:
                return self.reduce(scaled, lengths)
        return tuple(each.to(like) for each in self.reduce(*self._scaled(rows)))

    def _dense(self, rows: Rows, like: Tensor) -> Tensor:
        # Copied, since torch takes no array that is read-only.
        scaled = torch.from_numpy(np.array(rows, float_type(rows), order="C")).to(like)
        offset, factor = (torch.tensor(each).to(like) for each in (self.offset, self.factor))
        return scaled.sub_(offset).mul_(factor)

    def _chunks(self, rows: Rows) -> list[Rows]:
        stays_sparse = sparse.issparse(rows) and self._keeps_sparse()
        return list(chunks(rows, rows.nnz // rows.shape[0] + 1 if stays_sparse else None))

    def _keeps_sparse(self) -> bool:
        return self.components is not None and not self.offset.any()

    def _scaled(self, rows: Rows) -> tuple[Rows, Tensor]:
        """The rows after offset and factor, and their lengths."""
        scaled = self.scaled(rows)
        if sparse.issparse(scaled):
            return scaled, torch.from_numpy(sparse.linalg.norm(scaled, axis=1))
        return scaled, torch.from_numpy(scaled).norm(dim=1)

    def _stretch(self, lengths: Tensor) -> Tensor:
        if self.cosine:
            return torch.where(lengths > 0, 1 / lengths, 0.0)
        excess = (lengths / self.radius).clamp(min=1)
        return (1 + excess.log()) / excess

    def _project(self, scaled: Rows) -> Tensor:
        if self.components is None:
            return torch.as_tensor(scaled)
        if sparse.issparse(scaled):
            return torch.from_numpy(scaled @ self.components.numpy())
        scaled = torch.as_tensor(scaled)
        return scaled @ converted(self, scaled).components


def fit_preparation(
    rows: Rows,
    scale: Scale,
    cosine: bool,
    n_components: int | None,
    weights: ArrayLike | None = None,
    device: torch.device = CPU,
) -> Preparation:
    """`weights` multiply each column's squared differences, after `scale`."""
    n_rows, width = rows.shape
    kept = n_components if n_components is not None and n_components < width else None
    if kept is None and n_rows * width > MAX_UNREDUCED_CELLS:
        raise ValueError(
            f"{n_rows} rows of {width} columns are too many to use unreduced. "
            "Set pca_components to 'auto' or a small number, or lower max_rows."
        )
    if kept is None and sparse.issparse(rows):
        rows = rows.toarray()
    offset, factor = _column_scaling(rows, scale)
    if weights is not None:
        factor = factor * np.sqrt(np.divide(weights, np.max(weights)))
    probes = rows[torch.randperm(n_rows)[:PROBE_ROWS].numpy()]
    if not cosine and not sparse.issparse(rows):
        offset = np.median(probes, axis=0).astype(np.float64)
    factor = factor / _typical_size(probes, offset, factor)

    if not sparse.issparse(rows) and n_rows > COMPONENT_ROWS:
        rows = rows[torch.randperm(n_rows)[:COMPONENT_ROWS].numpy()]
    # Until the components are known, a placeholder says that there will be some.
    plain = Preparation(offset, factor, cosine, 1.0, None if kept is None else torch.empty(0))
    parts = [_single(*plain._scaled(chunk)) for chunk in plain._chunks(rows)]
    lengths = torch.cat([length for _, length in parts])
    usual = lengths[lengths > 0] if lengths.any() else lengths + 1
    radius = usual.median() if cosine else 3 * usual.quantile(0.9, interpolation="lower")
    plain = replace(plain, radius=float(radius))
    if kept is None:
        return plain
    drawn_in = (lengths * plain._stretch(lengths)).float()
    directions = [part for part, _ in parts]
    return replace(plain, components=_components(directions, drawn_in, kept, device))


def _column_scaling(rows: Rows, scale: Scale) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    zeros = np.zeros(rows.shape[1])
    if scale is None:
        return zeros, zeros + 1
    if scale == "standard":
        scaler = StandardScaler(with_mean=False).fit(rows)
        return zeros if sparse.issparse(rows) else scaler.mean_, 1 / scaler.scale_
    low, high = column_range(rows)
    return zeros if sparse.issparse(rows) else low, 1 / np.where(high > low, high - low, 1)


def column_range(rows: Rows) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    low, high = rows.min(axis=0), rows.max(axis=0)
    if sparse.issparse(rows):
        low, high = low.toarray().ravel(), high.toarray().ravel()
    return low.astype(np.float64), high.astype(np.float64)


def _typical_size(probes: Rows, offset: NDArray[np.float64], factor: NDArray[np.float64]) -> float:
    """The size of an ordinary value, found without squaring, which could overflow."""
    if sparse.issparse(probes):
        sizes = np.abs(probes.data * factor[probes.indices])
    else:
        sizes = np.abs((probes - offset) * factor).max(axis=1)
    return float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0


def _single(scaled: Rows, lengths: Tensor) -> tuple[Rows, Tensor]:
    """The rows at unit length, which float32 can hold whatever their size, and their lengths."""
    shrink = torch.where(lengths > 0, 1 / lengths, 0.0)[:, None]
    if sparse.issparse(scaled):
        return scaled.multiply(shrink.numpy()).astype(np.float32), lengths
    return torch.from_numpy(scaled).mul_(shrink).float(), lengths


def _components(
    directions: list[Rows], lengths: Tensor, count: int, device: torch.device
) -> Tensor:
    """The leading right singular vectors of the rows with these directions and lengths."""
    if sparse.issparse(directions[0]):
        matrix = sparse.vstack(directions).multiply(lengths.numpy()[:, None]).tocsr()
        axes = randomized_svd(matrix, min(count, *matrix.shape), n_iter=3, random_state=draw_seed())
        return torch.from_numpy(axes[2].T).double().contiguous()
    matrix = torch.cat(directions).mul_(lengths[:, None]).to(device)
    axes = torch.svd_lowrank(matrix, q=min(count + 10, *matrix.shape), niter=2)[2]
    return axes[:, :count].to(DOUBLE).contiguous()
