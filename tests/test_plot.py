import matplotlib.pyplot as plt
import numpy as np
import pytest
from examples import assert_close, random, spoiled

import jaxbr as br


@pytest.fixture(autouse=True)
def draw_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def test_a_batch_shows_its_median_error_and_counts_its_failures():
    games = spoiled(random(discount=0.99, batch=20), 3)
    path, exact = br.run(games, br.ClosedLoop(), horizon=1e300), br.solve(games)
    error_axes, _ = br.plot.convergence(path, exact)
    times, median = error_axes.lines[0].get_data()
    assert times[-1] == pytest.approx(300)
    assert_close(median, np.nanmedian(np.abs(path.values - exact.values[:, None]).max(-1), 0))
    assert len(error_axes.collections) == 3
    assert error_axes.get_legend().get_title().get_text() == "19 games (1 more failed)"


def test_a_run_that_starts_at_the_solution_draws_on_given_axes():
    game, (_, axes) = br.games.matching_pennies(), plt.subplots(2)
    path = br.run(game, br.ClosedLoop(), horizon=1)
    assert br.plot.convergence(path, br.solve(game), axes=axes) is axes
    assert (axes[1].lines[0].get_ydata() > 0).all()
    with pytest.raises(ValueError, match="not of the same games"):
        br.plot.convergence(path, br.solve(br.games.big_match()))


def test_state_names_stay_text():
    names = [r"$\oops$", "b", "c"]
    axes = br.plot.values(br.solve(br.games.big_match().replace(names=br.Names(names))))
    assert [label.get_text() for label in axes.get_xticklabels()] == names
