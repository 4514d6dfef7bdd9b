"""The terms of the two costs, and the solver of the plain layout."""
