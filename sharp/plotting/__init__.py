"""Figures of a fitted model."""

from sharp.plotting.figure import plot
from sharp.plotting.inverse import plot_decisions, plot_reconstructions

__all__ = ["plot", "plot_decisions", "plot_reconstructions"]
