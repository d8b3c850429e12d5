"""Results as tables, and as data for JSON."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from jaxbr import Game, Limit, Names, Solution, Strategies, Trajectory
from jaxbr.cli.course import Kind

SCALE = "Values carry the factor 1 − δ. Divide by it for discounted sums."
MOST_ROWS = 8


def print_solution(title: str, game: Game, solution: Solution) -> None:
    names = game.names or Names()
    if game.batch_shape:
        certified = solution.values[solution.converged]
        headers = "least value", "median", "greatest"

        def cells(s: int) -> Iterable[str]:
            return map(_number, _quantiles(certified[:, s], 0, 0.5, 1))

    else:
        headers = "value", "row plays", "column plays"

        def cells(s: int) -> Iterable[str]:
            row, column = (x[s] for x in solution.strategies)
            return (
                _number(solution.values[s]),
                _mix(row, s, names.row),
                _mix(column, s, names.column),
            )

    _print(title, _by_state(game, headers, cells), _certificate(solution), SCALE)


def print_run(
    title: str,
    kind: Kind,
    game: Game,
    path: Trajectory,
    exploitability: Any,
    exact: Solution | Limit,
) -> None:
    error = path.error(exact.values)
    good = np.isfinite(error).all(-1)
    levels = {"median ": 0.5, "worst ": 1} if game.batch_shape else {"": 1}
    measures = {"error": error[good], "energy": path.worst(path.energy)[good]}
    over_time = _table("t", *(level + measure for measure in measures for level in levels))
    for sample in np.unique(np.linspace(0, len(path.times) - 1, MOST_ROWS + 1).round().astype(int)):
        numbers = (
            x
            for curves in measures.values()
            for x in _quantiles(curves[:, sample], *levels.values())
        )
        over_time.add_row(f"{path.times[sample]:.3g}", *(f"{x:.1e}" for x in numbers))
    tables = [over_time]
    if not game.batch_shape:
        finals = np.atleast_2d(path.values[-1])
        whose = ("final",) if len(finals) == 1 else ("row's final", "column's final")
        headers = *(f"{owner} {kind.measured}" for owner in whose), kind.reference
        tables.append(
            _by_state(game, headers, lambda s: map(_number, (*finals[:, s], exact.values[s])))
        )
    _print(
        title,
        *tables,
        f"Error is {kind.error} and energy is w, each in the worst state.",
        f"The final strategies are exploitable by at most {np.max(exploitability):.1e}.",
        _certificate(exact),
        SCALE,
    )


def solution_data(game: Game, solution: Solution) -> dict[str, Any]:
    return {
        "note": SCALE,
        "names": vars(game.names or Names()),
        "discount": _lists(game.discount),
        **{
            name: _lists(getattr(solution, name))
            for name in ("converged", "unique", "values", "lower", "upper")
        },
        "strategies": _pair(solution.strategies),
    }


def run_data(
    game: Game, path: Trajectory, exploitability: Any, exact: Solution | Limit
) -> dict[str, Any]:
    return {
        "note": SCALE,
        "ok": _lists(path.ok),
        "times": _lists(path.times),
        "error": _lists(path.error(exact.values)),
        "energy": _lists(path.worst(path.energy)),
        "final": {
            "values": _lists(path.final.values),
            "strategies": _pair(path.final.strategies),
            "exploitability": _lists(exploitability),
        },
        "exact": (
            solution_data(game, exact)
            if isinstance(exact, Solution)
            else {"values": _lists(exact.values), "error": _lists(exact.error)}
        ),
    }


def _lists(array: Any) -> Any:
    """JSON has no NaN, so a failed game's numbers are null."""
    array = np.asarray(array)
    return np.where(np.isfinite(array), array.astype(object), np.array(None)).tolist()


def _pair(strategies: Strategies) -> dict[str, Any]:
    return {player: _lists(x) for player, x in strategies._asdict().items()}


def _quantiles(numbers: Any, *levels: float) -> Iterable[float]:
    return np.quantile(numbers, levels) if len(numbers) else [np.nan] * len(levels)


def _number(x: Any) -> str:
    return f"{x + 0.0:.10g}"


def _mix(strategy: Any, state: int, name: Callable[[int, int], str]) -> str:
    return ", ".join(f"{name(state, a)}: {p:.4g}" for a, p in enumerate(strategy) if p > 1e-12)


def _certificate(solution: Solution | Limit) -> str:
    if isinstance(solution, Limit):
        return f"The limit as δ → 1 is an estimate, good to about {np.max(solution.error):.1e}."
    gaps = solution.upper - solution.lower
    passed, count = solution.converged.sum(), solution.converged.size
    if solution.converged.ndim:
        verdict = f"{passed:,} of {count:,} games certified"
    else:
        verdict = "Certified" if passed else "NOT certified"
    return f"{verdict}: the bounds on the value are at most {np.max(gaps):.1e} apart."


def _table(first: str, *others: str) -> Table:
    columns = (
        Column(header, justify="left" if "plays" in header else "right", overflow="fold")
        for header in others
    )
    return Table(
        Column(first, overflow="fold"), *columns, box=box.SIMPLE_HEAD, caption_justify="left"
    )


def _by_state(game: Game, headers: Iterable[str], cells: Callable[[int], Iterable[str]]) -> Table:
    table, names = _table("state", *headers), game.names or Names()
    shown = game.num_states if game.num_states <= 3 * MOST_ROWS else MOST_ROWS
    for state in range(shown):
        table.add_row(*map(Text, (names.state(state), *cells(state))))
    if shown < game.num_states:
        table.caption = f"  and {game.num_states - shown:,} more states; --json has all"
    return table


def _print(*parts: str | Table) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    for part in parts:
        console.print(part)
