"""A fitted model: a list of frozen operators, and its file. Nothing here imports fitting code."""
