"""What rows can be coloured or ordered by, besides a column. The command checks this first."""

MEASURES = ("label", "cluster", "confidence", "doubt", "novelty", "trustworthiness", "density")
