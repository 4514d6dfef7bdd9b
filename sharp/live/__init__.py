"""The projection as a dynamical system that can be steered and analysed while it runs."""

from sharp.live.equilibrium import Settling
from sharp.live.gains import Gains
from sharp.live.history import Action
from sharp.live.linear import LinearModel, Modes
from sharp.live.projection import LiveProjection

__all__ = ["Action", "Gains", "LinearModel", "LiveProjection", "Modes", "Settling"]
