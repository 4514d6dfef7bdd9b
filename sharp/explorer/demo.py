"""What the explorer opens when it is given no data."""

from sklearn.datasets import load_digits

from sharp.explorer.arrays import source_of
from sharp.explorer.source import Source

DEMO_OPTIONS = {"shape": "square"}
CREDIT = (
    "Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak, as scikit-learn "
    "ships it: 8 × 8 pixels each."
)


def demo() -> Source:
    X, y = load_digits(return_X_y=True, as_frame=True)
    return source_of(
        X, y.rename("digit"), title="Handwritten digits", stem="digits", notes=[CREDIT]
    )
