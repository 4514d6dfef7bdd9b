"""The fitted map from the user's columns to a few well-scaled features, and back.

Model files hold it as the operator `prepare/1`, so what it computes must never change.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from sharp.blocks import BLOCK_CELLS, GPU_BLOCK_CELLS, product
from sharp.data.rows import LEAST_WIDTH, Rows, densified, float_type
from sharp.threads import side_by_side

LEAST_ROWS = 64
"""In a part. With fewer, most of a product's time would go on fetching the components."""


@dataclass(frozen=True)
class Preparation:
    """features = ρ((x − offset) ∘ factor) · components, where ρ only changes a row's length.

    For cosine, ρ makes it 1. Otherwise ρ draws in lengths past `radius` logarithmically, so that
    a few extreme rows can't take over the scale and the components. Sparse data has no offset,
    and so stays sparse.
    """

    offset: Tensor
    factor: Tensor
    cosine: bool
    radius: float
    """The length past which rows are drawn in or, for cosine, the length that is restored."""
    components: Tensor | None
    knee: Tensor | None = None
    """Where it is positive, x is first replaced by ±log(1 + |x| / knee): for skewed columns."""

    def __call__(self, rows: Rows | Tensor) -> tuple[Tensor, Tensor]:
        """The features, and each row's distance from the span of the components, in their units."""
        if isinstance(rows, Tensor):
            return self._reduced(self._scaled(rows))
        mapping = side_by_side if self.offset.is_cpu else map
        results = mapping(lambda part: self._reduced(self._scaled(part)), self.parts(rows))
        kept, lost = zip(*results, strict=True)
        return torch.cat(kept), torch.cat(lost)

    def features(self, rows: Rows) -> Tensor:
        return self(rows)[0]

    def scaled(self, rows: Rows) -> Rows:
        """The rows after offset and factor."""
        scaled = self._scaled(rows)
        return scaled.numpy() if isinstance(scaled, Tensor) else scaled

    def columns(self, rows: Rows | Tensor) -> sparse.csr_array | Tensor:
        """The same as a tensor, unless they stay sparse. For cosine, at unit length."""
        scaled = self._scaled(rows)
        if not self.cosine:
            return scaled
        shrink = self.stretch(row_lengths(scaled))[:, None]
        return scaled * shrink if isinstance(scaled, Tensor) else (scaled * shrink.numpy()).tocsr()

    def restore(self, features: Tensor) -> NDArray[np.float64]:
        lengths = features.norm(dim=1, keepdim=True).clamp(min=1e-30)
        if self.cosine:
            features = features * self.radius / lengths
        else:
            far = self.radius * (lengths / self.radius - 1).exp()
            features = features * torch.where(lengths > self.radius, far / lengths, 1.0)
        if self.components is not None:
            features = features @ self.components.T
        # A column of no weight is restored to its offset.
        rows = features / self.factor.where(self.factor > 0, torch.inf) + self.offset
        if self.knee is not None:
            rows = torch.where(self.knee > 0, rows.sign() * rows.abs().expm1() * self.knee, rows)
        return rows.numpy()

    def parts(self, rows: Rows) -> list[Rows]:
        """Slices that stay in the processor's cache while they are scaled and reduced."""
        step = self.part_rows(rows)
        return [rows[start : start + step] for start in range(0, rows.shape[0], step)]

    def part_rows(self, rows: Rows) -> int:
        width = rows.nnz // rows.shape[0] + 1 if self.stays_sparse(rows) else rows.shape[1]
        cells = BLOCK_CELLS if self.offset.is_cpu else GPU_BLOCK_CELLS
        return max(cells // max(width, LEAST_WIDTH), LEAST_ROWS)

    def stretch(self, lengths: Tensor) -> Tensor:
        """The factor that ρ applies to rows of these lengths."""
        if self.cosine:
            return torch.where(lengths > 0, 1 / lengths, 0.0)
        excess = (lengths / self.radius).clamp(min=1)
        return (1 + excess.log()) / excess

    def stays_sparse(self, rows: Rows) -> bool:
        return sparse.issparse(rows) and self.components is not None and not self.offset.any()

    def _scaled(self, rows: Rows | Tensor) -> sparse.csr_array | Tensor:
        if isinstance(rows, Tensor):
            return (_bent(rows, self.knee) - self.offset) * self.factor
        if self.stays_sparse(rows):
            scaled = sparse.csr_array(rows, dtype=np.float64, copy=True)
            if self.knee is not None:
                knees = self.knee.cpu()[scaled.indices]
                scaled.data = _bent(torch.from_numpy(scaled.data), knees).numpy()
            scaled.data *= self.factor.cpu().numpy()[scaled.indices]
            return scaled
        # torch takes no array that is read-only.
        dense = torch.from_numpy(np.require(densified(rows), float_type(rows), ("C", "W", "E")))
        bent = _bent(dense.to(self.offset.device).to(self.offset.dtype, copy=True), self.knee)
        return bent.sub_(self.offset).mul_(self.factor)

    def _reduced(self, scaled: sparse.csr_array | Tensor) -> tuple[Tensor, Tensor]:
        lengths = row_lengths(scaled).to(self.offset.device)
        projected = scaled if self.components is None else product(scaled, self.components)
        kept, stretch = projected.norm(dim=1), self.stretch(lengths)
        lost = (lengths.square() - kept.square()).clamp(min=0).sqrt() * stretch
        features = projected * (self.stretch(kept) if self.cosine else stretch)[:, None]
        return features, lost * (self.components is not None)


def _bent(rows: Tensor, knee: Tensor | None) -> Tensor:
    if knee is None:
        return rows
    return torch.where(knee > 0, rows.sign() * (rows.abs() / knee).log1p(), rows)


def row_lengths(rows: Rows) -> Tensor:
    if sparse.issparse(rows):
        return torch.from_numpy(np.sqrt(rows.power(2) @ np.ones(rows.shape[1])))
    return torch.as_tensor(rows).norm(dim=1)
