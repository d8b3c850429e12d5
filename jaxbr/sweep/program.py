"""An experiment as the few programs that cover a grid."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbr import kernel
from jaxbr.arrays import is_traced
from jaxbr.sweep.digests import code_digest, digest
from jaxbr.sweep.grid import Grid, Point
from jaxbr.sweep.traces import largest_array, trace_digest

Experiment = Callable[..., Mapping[str, Any]]

INDEX = jax.ShapeDtypeStruct((), np.uint32)
STATUSES = "ok", "converged"  # outputs that are false for a failed game

# Each sweep traces afresh. A cached trace may hold an old value of a variable, and then the
# fingerprint and the games could be of different code.
_generation, _attempt = jax.make_user_context(), jax.make_user_context()


class Program:
    """The experiment for one game, with some axes `fixed` and the others as traced numbers."""

    def __init__(
        self, experiment: Callable[[Array, dict], Any], grid: Grid, fixed: dict[str, int]
    ) -> None:
        self._experiment, self._grid, self._fixed = experiment, grid, fixed
        spans = ([fixed[name]] if name in fixed else range(len(grid[name].values)) for name in grid)
        self.points: list[Point] = list(itertools.product(*spans))
        # Outputs known without running, such as a run's times, which float32 could not hold.
        self.constants: dict[str, np.ndarray] = {}
        self.statuses: set[str] = set()
        self._jitted, self._traced = self._trace()
        known = self._traced.out_info | self.constants
        self.outputs = {name: known[name] for name in self._names}

    def _trace(self) -> tuple[jax.stages.Wrapped, jax.stages.Traced]:
        # With unused arguments dropped, using one axis or another would give the same fingerprint.
        jitted = jax.jit(lambda *arguments: self.one_game(*arguments), keep_unused=True)
        with _same_on_any_machine():
            return jitted, jitted.trace(INDEX, self.numbers(self.points[0]))

    @property
    def largest_bytes(self) -> int:
        """Of any one array that a game computes."""
        return largest_array(self._traced)

    @property
    def output_bytes(self) -> int:
        """Of one game."""
        return max(1, sum(x.size * x.dtype.itemsize for x in self.outputs.values()))

    def numbers(self, point: Point) -> dict[str, float]:
        """The traced axes' values at a point."""
        axes = zip(self._grid.items(), point, strict=True)
        return {name: axis.values[i] for (name, axis), i in axes if name not in self._fixed}

    def one_game(self, index: Array, numbers: dict[str, Any]) -> dict[str, Array]:
        settings = {name: self._grid[name].values[i] for name, i in self._fixed.items()}
        outputs, self.statuses = _named_arrays(self._experiment(index, settings | numbers))
        self._names = list(outputs)
        self.constants = {name: x for name, x in outputs.items() if not is_traced(x)}
        return {name: x for name, x in outputs.items() if is_traced(x)}

    def check_repeatable(self) -> None:
        """Refuse an experiment whose next trace differs. Its jitted functions are not run again."""
        before = self._constants(), trace_digest(self._traced)
        again = self._trace()[1]
        if (self._constants(), trace_digest(again)) != before:
            raise ValueError(
                "the experiment changes from one call to the next, as it does if it draws from "
                "np.random. It is traced, so all games would share one draw: use jax.random with "
                "its key, or draw once outside it"
            )

    def fingerprint(self) -> str:
        """A hash of every operation, constant and precision, whatever the source looks like."""
        with _attempt(object()):  # slower, but what is stored must hold for jitted functions too
            self.check_repeatable()
        numbers = [self.numbers(point) for point in self.points]
        with _same_on_any_machine():
            code = code_digest(self._jitted, INDEX, numbers[0])
        return digest([code, self.points, numbers, self._constants()])

    def _constants(self) -> list[Any]:
        constants = self.constants.items()
        return sorted((name, (x.dtype.name, x.shape, x.tobytes().hex())) for name, x in constants)


def programs(experiment: Experiment, seed: int, grid: Grid) -> list[Program]:
    """Floats are traced wherever the experiment allows. Other values each have a program.

    Whole numbers are not traced: they are mostly sizes, and a traced 10 ** -k would be wrong.
    """
    generation = object()

    def indexed(index: Array, point: dict[str, Any]) -> Any:
        # A GPU would otherwise keep three digits of the experiment's own float32 products.
        precision = jax.default_matmul_precision.value or "highest"
        with _generation(generation), jax.default_matmul_precision(precision):
            return experiment(jax.random.fold_in(jax.random.key(seed), index), **point)

    def fixing(fixed: dict[str, int], names: list[str]) -> Iterator[dict[str, int]]:
        for point in itertools.product(*(range(len(grid[name].values)) for name in names)):
            yield fixed | dict(zip(names, point, strict=True))

    def attempt(fixed: dict[str, int]) -> Program | None:
        try:
            return Program(indexed, grid, fixed)
        except Exception:  # the same call has passed with Python numbers, so tracing is the cause
            return None

    def cover(fixed: dict[str, int]) -> Iterator[Program]:
        free = [name for name in grid if name not in fixed]
        # Bad values raise a clear error only while they are Python numbers: try the extremes.
        for extreme in (np.argmin, np.argmax) if free else (np.argmin,):
            corner = fixed | {name: int(extreme(grid[name].values)) for name in free}
            try:
                checked = Program(indexed, grid, corner)
            except Exception as error:
                if grid:
                    labels = {name: axis.labels[corner[name]] for name, axis in grid.items()}
                    error.add_note(f"This is at the point {labels}, with floats as Python numbers.")
                raise
        if program := attempt(fixed) if free else checked:
            program.check_repeatable()
            yield program
            return
        alone = (name for name in free if not attempt({k: corner[k] for k in grid if k != name}))
        for narrower in fixing(fixed, [next(alone, free[0])]):
            yield from cover(narrower)

    untraceable = [name for name, axis in grid.items() if not all(map(_traceable, axis.values))]
    return [program for fixed in fixing({}, untraceable) for program in cover(fixed)]


def _traceable(value: Any) -> bool:
    number = jnp.finfo(jax.dtypes.canonicalize_dtype(float))
    return isinstance(value, float) and (
        value == 0 or float(number.tiny) <= abs(value) <= float(number.max)
    )


@contextmanager
def _same_on_any_machine() -> Iterator[None]:
    """The CPU's layout, so that a study begun on a laptop is recognized on a GPU."""
    with jax.default_device("cpu"), kernel.allowed(False):
        yield


def _named_arrays(result: Any) -> tuple[dict[str, Any], set[str]]:
    """One flat dict, where `{"x": strategies}` gives `x_row` and `x_column`, and its statuses."""
    if not isinstance(result, Mapping) or not all(isinstance(name, str) for name in result):
        raise TypeError(
            "the experiment must return a dict from names to arrays, such as {'error': error}, "
            f"not this {type(result).__name__}"
        )
    arrays, statuses = {}, set()
    for stem, tree in result.items():
        if isinstance(tree, list):
            tree = jnp.asarray(tree) if is_traced(tree) else np.asarray(tree)
        for path, leaf in jax.tree.leaves_with_path(tree, _is_empty):
            keys = [stem, *(jax.tree_util.keystr((key,), simple=True) for key in path)]
            name = "_".join(keys)
            if _is_empty(leaf):
                if any(isinstance(key, jax.tree_util.GetAttrKey) for key in path):
                    continue  # an object's unused field
                raise TypeError(f"the output {name!r} is {leaf}: give it numbers, or leave it out")
            if not set(keys).isdisjoint(STATUSES):
                statuses.add(name)
            array = leaf if is_traced(leaf) else np.asarray(leaf)
            if getattr(array.dtype, "kind", "key") not in tuple("biufc"):
                raise TypeError(f"the output {name!r} must hold NumPy numbers, not {array.dtype}")
            if name in arrays:
                raise ValueError(f"two outputs are named {name!r}")
            arrays[name] = array
    if not arrays:
        raise ValueError("the experiment returns nothing to store")
    return arrays, statuses


def _is_empty(x: Any) -> bool:
    return x is None or (isinstance(x, dict | tuple) and not x)
