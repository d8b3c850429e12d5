"""Best-response dynamics in two-player zero-sum stochastic games."""

from jaxbr import games, metrics, plot
from jaxbr.dynamics import ClosedLoop, Dynamics
from jaxbr.game import Game
from jaxbr.integrators import Explicit, Implicit, Integrator
from jaxbr.io import load, save
from jaxbr.matrix.payoffs import Legal, Strategies
from jaxbr.names import Names
from jaxbr.responses import Hard, Response
from jaxbr.run import Trajectory, run
from jaxbr.solvers.evaluate import evaluate
from jaxbr.solvers.solve import Solution, solve
from jaxbr.state import State
from jaxbr.transitions import Sparse

__all__ = [
    "ClosedLoop",
    "Dynamics",
    "Explicit",
    "Game",
    "Hard",
    "Implicit",
    "Integrator",
    "Legal",
    "Names",
    "Response",
    "Solution",
    "Sparse",
    "State",
    "Strategies",
    "Trajectory",
    "evaluate",
    "games",
    "load",
    "metrics",
    "plot",
    "run",
    "save",
    "solve",
]
