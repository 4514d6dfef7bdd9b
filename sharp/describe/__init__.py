"""What the clusters of a plot mean, in terms of the user's columns, words or genes."""

from sharp.describe.naming import name_clusters, name_groups
from sharp.describe.profiles import describe_clusters
from sharp.describe.variables import Variables, variables_of

__all__ = [
    "Variables",
    "describe_clusters",
    "name_clusters",
    "name_groups",
    "variables_of",
]
