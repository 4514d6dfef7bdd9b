"""Where each cluster's shape stands, what its parameters are, and how its rows fill it."""
