"""What a figure can be coloured by, besides a column. The command checks this before it fits."""

MEASURES = ("label", "cluster", "confidence", "novelty", "trustworthiness", "density")
