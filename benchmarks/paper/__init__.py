"""The experiments of the paper "ShaRP: Shape-Regularized Multidimensional Projections"."""
