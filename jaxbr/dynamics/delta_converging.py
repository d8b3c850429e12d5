"""The δ-converging dynamics."""

import math
from collections.abc import Iterator

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbr.dynamics.closed_loop import ClosedLoop
from jaxbr.dynamics.schedules import Schedule, of_log_time, tabulate
from jaxbr.faults import Fault
from jaxbr.game import Game
from jaxbr.pytree import static
from jaxbr.tile import Tile


class DeltaConverging(ClosedLoop):
    """The closed loop while the discount creeps up from the game's own, δ₀, to 1.

        1 − δ(t) = (1 − δ₀) / log(t + e)

    That solves the talk's equation for δ, on a clock shifted off its singularity at t = 0.
    u tends to the asymptotic value, at best like (log t)^−(1−δ₀): start from δ₀ = 0.

    Args:
        schedule: A JAX function from t to δ(t), in place of the talk's.
    """

    schedule: Schedule | None = static(default=None)

    def at(self, game: Tile, log_time: Array) -> Tile:
        if self.schedule is None:
            clock = jnp.maximum(jnp.logaddexp(log_time, math.log(math.e - 1)), 1)  # log(t + e)
            return game.replace(discount=1 - (1 - game.discount) / clock)
        discount = jnp.broadcast_to(of_log_time(self.schedule, log_time), game.discount.shape)
        return game.replace(discount=jnp.where((discount >= 0) & (discount < 1), discount, jnp.nan))

    def faults(self, game: Game, times: np.ndarray) -> Iterator[Fault]:
        yield from super().faults(game, times)
        if self.schedule is not None:
            path = tabulate("schedule", self.schedule, game, times, ())
            message = "the schedule gives the discount {}, outside [0, 1)"
            yield Fault(~((path >= 0) & (path < 1)), "t", message, path)
