"""Rows, labels, samples, scaling and PCA: from what users pass to what the methods work on."""
