"""Draws banking.png, from the path of Banking77's test.csv.

A second path may give the queries' embeddings, as `X` in an .npz file. Without it they are made by
all-MiniLM-L6-v2, which is downloaded.
"""

import sys

import numpy as np
import pandas as pd

import sharp
from docs.pictures.saving import save_figure

queries = pd.read_csv(sys.argv[1])
if len(sys.argv) > 2:
    X = np.load(sys.argv[2])["X"].astype(np.float32)
else:
    from sentence_transformers import SentenceTransformer

    X = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode([*queries["text"]])
model = sharp.ShaRP(random_state=0, verbose=False).fit(X, queries["category"])
ax = sharp.plot(model, X, queries["category"], title="What customers ask their bank")
save_figure(ax.figure, "banking.png", dpi=130)
