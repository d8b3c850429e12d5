"""Figures. Each function draws on the matplotlib axes given, or on new ones, and returns them."""

from jaxbr.plot.convergence import convergence
from jaxbr.plot.values import values

__all__ = ["convergence", "values"]
