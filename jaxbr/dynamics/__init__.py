"""The talk's dynamics."""

from jaxbr.dynamics.base import Dynamics
from jaxbr.dynamics.closed_loop import ClosedLoop

__all__ = ["ClosedLoop", "Dynamics"]
