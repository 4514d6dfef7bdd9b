"""Finding clusters, predicting them, and telling how they are joined or divided."""
