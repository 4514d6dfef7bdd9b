"""How well labels are predicted for rows that weren't trained on."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Holdout:
    """`confusion[i, j]` counts the held-out rows of class i that are predicted as j.

    It may hold extra rows of rare classes, which `accuracy` leaves out.
    """

    accuracy: float
    confusion: Tensor

    def recall(self) -> Tensor:
        """NaN for a class with no held-out row."""
        return self.confusion.diagonal() / self.confusion.sum(1)


def tally(truth: Tensor, predicted: Tensor, count: int) -> Holdout:
    confusion = (truth * count + predicted).bincount(minlength=count**2).view(count, count).double()
    return Holdout(float(confusion.trace() / len(truth)), confusion)
