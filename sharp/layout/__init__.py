"""The plain, unshaped layout: a neighbour graph, and the flow that lays it out."""
