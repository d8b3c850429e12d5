"""The `jaxbr` command."""

import json as json_module
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import jax
from cyclopts import App, CycloptsError, Parameter

import jaxbr as br
from jaxbr.cli import report
from jaxbr.cli.course import Course, response_at
from jaxbr.cli.progress import in_chunks
from jaxbr.cli.source import Source

UNCERTIFIED, BAD_INPUT, CLOSED_PIPE = 1, 2, 141

app = App(
    name="jaxbr",
    help="Best-response dynamics in two-player zero-sum stochastic games.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)


@app.command
def solve(
    source: Annotated[Source, Parameter(name="*")],
    *,
    temperature: float | None = None,
    json: bool = False,
    plot: Path | None = None,
) -> int:
    """Find each game's values and optimal strategies, with bounds that certify them.

    Args:
        temperature: Find the logit equilibrium, whose values include the entropies.
        json: Print everything as JSON.
        plot: Draw the values to this image file.
    """
    save_figure = _figure_saver(plot)
    game = source.game()
    solver = partial(br.solve, response=response_at(temperature))
    solution = in_chunks("Solving", solver, game).replace(names=game.names)
    if json:
        _print_json(report.solution_data(game, solution))
    else:
        report.print_solution(source.title(game), game, solution)
    save_figure(source.title(game), lambda: br.plot.values(solution))
    return _verdict(solution)


@app.command
def run(
    source: Annotated[Source, Parameter(name="*")],
    *,
    course: Course | None = None,
    json: bool = False,
    plot: Path | None = None,
) -> int:
    """Run a dynamic, and measure it against the exact values.

    Args:
        json: Print everything as JSON.
        plot: Draw the error and energy to this image file.
    """
    save_figure = _figure_saver(plot)
    course = course or Course()
    if course.kind.dynamics is br.DeltaConverging and source.discount is None:
        source.discount = 0  # the limit does not depend on it, and any other start is far slower
    game = source.game()
    path, exploitability = in_chunks("Running", course.follow, game)
    exact = in_chunks("Solving", course.solve, game)
    title = f"{course.dynamics} on {source.title(game)}"
    if json:
        _print_json(report.run_data(game, path, exploitability, exact))
    else:
        report.print_run(title, course.kind, game, path, exploitability, exact)

    def draw() -> Any:
        axes = br.plot.convergence(path, exact)[0]
        axes.set_ylabel(f"error {course.kind.error}, worst state")
        return axes

    save_figure(title, draw)
    if not path.ok.all():
        return _fail(f"the run failed in {(~path.ok).sum()} of {path.ok.size} games", UNCERTIFIED)
    return _verdict(exact) if isinstance(exact, br.Solution) else 0


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command in float64. The exit code is 1 for an uncertified game, and 2 for bad input."""
    try:
        with jax.enable_x64(True):
            return app(arguments, exit_on_error=False, print_error=False) or 0
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return CLOSED_PIPE
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error, BAD_INPUT)
    except (ValueError, CycloptsError, OverflowError, MemoryError, RuntimeError) as error:
        return _fail(error, BAD_INPUT)


def _fail(cause: object, code: int) -> int:
    print("jaxbr:", *str(cause).split(), file=sys.stderr)
    return code


def _verdict(solution: br.Solution) -> int:
    try:
        solution.check()
    except RuntimeError as error:
        return _fail(error, UNCERTIFIED)
    return 0


def _print_json(data: dict[str, Any]) -> None:
    print(json_module.dumps(data, allow_nan=False))


def _figure_saver(path: Path | None) -> Callable[[str, Callable[[], Any]], None]:
    """Check the figure's destination now, so that no long run is wasted on a typing slip."""
    if path is None:
        return lambda title, draw: None
    import matplotlib.pyplot as plt
    from matplotlib.backend_bases import FigureCanvasBase

    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(
            f"{path}: a figure's name must end in an image type, such as .png, .pdf or .svg"
        )
    if not path.parent.is_dir():
        raise ValueError(f"{path}: the folder {path.parent} does not exist")

    def save(title: str, draw: Callable[[], Any]) -> None:
        plt.switch_backend("agg")
        figure = draw().figure
        figure.suptitle(title, parse_math=False, fontsize="medium", wrap=True)
        figure.savefig(path, dpi=150)
        plt.close(figure)
        print(f"Wrote {path}", file=sys.stderr)

    return save
