"""Measurements of speed and quality. Run each from the root, as `python -m benchmarks.NAME`."""
