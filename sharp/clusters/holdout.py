"""How well labels are predicted for rows that weren't trained on."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor


@dataclass(frozen=True)
class Holdout:
    """
    Attributes:
        recall: By class; NaN for one with no held-out row. It may count extra rows of rare
            classes, which `accuracy` leaves out.
        hosts: The class that each is most often taken for. A model file doesn't keep these.
    """

    accuracy: float
    recall: Tensor
    hosts: Tensor | None = None

    @classmethod
    def of(cls, accuracy: float, confusion: Tensor) -> Self:
        """`confusion[i, j]` counts the held-out rows of class i that are predicted as j."""
        hosts = confusion.clone().fill_diagonal_(0).argmax(1)
        return cls(accuracy, confusion.diagonal() / confusion.sum(1), hosts)


def tally(truth: Tensor, predicted: Tensor, count: int) -> Holdout:
    confusion = (truth * count + predicted).bincount(minlength=count**2).view(count, count).double()
    return Holdout.of(float(confusion.trace() / len(truth)), confusion)
