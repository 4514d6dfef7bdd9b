"""Users' files: reading them as tables, choosing their features, and writing the results."""
