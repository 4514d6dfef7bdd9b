"""Order inside shapes: the rows of each cluster take evenly spread places by what is asked."""

from sharp.arranging.arrangement import Arrangement, Order, arrange_points
from sharp.arranging.guides import Guide, guides
from sharp.arranging.request import arrange

__all__ = ["Arrangement", "Guide", "Order", "arrange", "arrange_points", "guides"]
