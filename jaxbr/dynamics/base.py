"""What all dynamics share."""

from abc import ABC, abstractmethod
from dataclasses import field

import jax.numpy as jnp
from jax import Array

from jaxbr.game import Game
from jaxbr.integrators import Tick
from jaxbr.matrix.payoffs import Strategies
from jaxbr.pytree import PyTree
from jaxbr.responses import Hard, Response
from jaxbr.state import State
from jaxbr.tile import Tile


class Dynamics(PyTree, ABC):
    """ẋ = b(x) − x in the games `payoffs`, and u̇ = rate(t)·(target − u).

    The three equations see a `Tile`: one game's axes first, then an axis of games.
    """

    response: Response = field(default=Hard(), kw_only=True)

    def init(self, game: Game) -> State:
        """Uniform strategies over the legal actions, and zero values, at time 0."""
        masks = (legal.astype(game.dtype) for legal in game.legal)
        uniform = Strategies(*(mask / mask.sum(-1, keepdims=True) for mask in masks))
        return State(uniform, jnp.zeros(game.rewards.shape[:-2], game.dtype))

    @abstractmethod
    def payoffs(self, game: Tile, state: State) -> Array:
        """The matrix game that the players respond to in each state, `[S, A, B, games]`."""

    @abstractmethod
    def target(self, game: Tile, state: State, payoffs: Array) -> Array:
        """What the values move toward, `[S, games]`."""

    @abstractmethod
    def elapsed(self, tick: Tick) -> Array:
        """The integral of the values' rate over one step."""
