"""The search for nearest neighbours, and the one weighted graph that is built from it."""
