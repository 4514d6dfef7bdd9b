"""A column of documents as numbers: TF-IDF, or a sentence-transformers model's embeddings."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from sharp.errors import needs_extra

MAX_WORDS = 20_000
TYPICAL_WORDS = 8
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD = rf"[{UNSPACED}]|(?:[^\W{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff]){{2,}}"
"""Chinese and Japanese have no spaces, so each character is a word. Vowel signs end no word."""


@dataclass(frozen=True)
class Words:
    """Each document's (1 + log count) · idf for each word of `labels`, at unit length."""

    kind = "documents"
    labels: list[str]
    idf: NDArray[np.float64]
    pattern: str = WORD

    @classmethod
    def fit(cls, column: pd.Series) -> Self:
        # A word of one document joins it to no other, and is often a name.
        vectorizer = _vectorizer(WORD, min_df=2, max_features=MAX_WORDS)
        try:
            vectorizer.fit(_texts(column))
        except ValueError:
            raise ValueError(f"No two documents in column {column.name!r} share a word.") from None
        return cls(vectorizer.get_feature_names_out().tolist(), vectorizer.idf_)

    def encode(self, column: pd.Series) -> sparse.csr_array:
        vectorizer = _vectorizer(self.pattern, vocabulary=self.labels)
        vectorizer.idf_ = self.idf
        return sparse.csr_array(vectorizer.transform(_texts(column)))

    def decode(self, values: NDArray[np.floating]) -> list[str]:
        """The weightiest words."""
        return [
            " ".join(
                self.labels[word] for word in np.argsort(-row)[:TYPICAL_WORDS] if row[word] > 0
            )
            for row in values
        ]


@dataclass(frozen=True)
class Sentences:
    """`model` is a name on the Hugging Face Hub, or a folder."""

    kind = "documents"
    model: str
    width: int

    @classmethod
    def fit(cls, model: str) -> Self:
        return cls(model, _encoder(model).encode([""]).shape[1])

    @property
    def labels(self) -> list[int]:
        return list(range(self.width))

    def encode(self, column: pd.Series) -> NDArray[np.float32]:
        places, distinct = pd.factorize(_texts(column))
        return _embedded(self.model, tuple(distinct))[places]

    def decode(self, values: NDArray[np.floating]) -> list[None]:
        return [None] * len(values)


def _texts(column: pd.Series) -> pd.Series:
    return column.astype(object).where(column.notna(), "").astype(str).str.normalize("NFKC")


def _vectorizer(pattern: str, **options: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(token_pattern=pattern, sublinear_tf=True, **options)


@lru_cache(maxsize=1)
def _embedded(model: str, texts: tuple[str, ...]) -> NDArray[np.float32]:
    """Kept, since a fit, its figure and its description all ask for the same documents."""
    return _encoder(model).encode(list(texts), normalize_embeddings=True)


@lru_cache(maxsize=1)
def _encoder(model: str) -> Any:
    with needs_extra("text"):
        from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(model, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"Can't load the text model {model!r}: {cause}") from error
