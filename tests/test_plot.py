import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from examples import assert_close, random, spoiled
from matplotlib.quiver import Quiver

import jaxbr as br


@pytest.fixture(autouse=True)
def draw_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


@pytest.mark.slow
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


def labels(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def arrows(axes):
    """Each arrow's place and its vector."""
    fields = [x for x in axes.collections if isinstance(x, Quiver)]
    return (
        np.concatenate([np.c_[x.X, x.Y] for x in fields]),
        np.concatenate([np.c_[x.U, x.V] for x in fields]),
    )


def spiral(game, row, column, dynamics=None):
    dynamics = dynamics or br.BestResponse()
    start = dynamics.init(game).replace(strategies=(np.array(row), np.array(column)))
    return br.run(game, dynamics, horizon=3, start=start)


def test_dynamics_are_compared_by_label_each_against_its_own_target():
    games = spoiled(random(discount=0.99, batch=20), 3)
    paths = {
        r"$\slow$": br.run(games, br.ClosedLoop(), horizon=1e300),
        "_short": br.run(games, br.ClosedLoop(), horizon=10),
    }
    exact = br.solve(games)
    shifted = exact.replace(values=exact.values + 5)
    error_axes, _ = br.plot.convergence(paths, dict(zip(paths, (exact, shifted), strict=True)))
    assert labels(error_axes) == [r"$\slow$ (1 failed)", "_short (1 failed)"]
    slow, short = (line.get_xydata()[-1] for line in error_axes.lines)
    assert (slow[0], short[0]) == pytest.approx((300, np.log10(11)))
    assert slow[1] < 0.01 < 4 < short[1]
    with pytest.raises(ValueError, match="a solution for each"):
        br.plot.convergence(paths, {"_short": exact})
    with pytest.raises(ValueError, match="needs 2 axes, not 1"):
        br.plot.convergence(paths, exact, axes=plt.gca())


def test_strategies_show_the_legal_actions_of_the_states_with_a_choice():
    game = br.games.big_match(0.75)
    path = br.run(game, br.SeparateBeliefs(), horizon=1e300)
    (row,), (column,) = br.plot.strategies(path)
    assert (labels(row), labels(column)) == (["stop", "continue"], ["left", "right"])
    assert_close(row.lines[0].get_xydata()[-1], np.array([300, 0.2]), 1e-9)
    assert labels(br.plot.strategies(path, ["won", 0])[0, 0]) == ["wait"]
    br.plot.strategies(path.replace(names=br.Names([r"$\a$", "b", "c"], [r"$\b$", "_"])), -3)
    with pytest.raises(ValueError, match="no state 'lose': give an index from 0 to 2, or a name"):
        br.plot.strategies(path, "lose")


@pytest.mark.slow
def test_a_run_that_failed_everywhere_says_so():
    games = spoiled(random(batch=1), 0)
    path = br.run(games, br.ClosedLoop(), horizon=1e6)
    assert br.plot.convergence(path, br.solve(games))[0].texts[0].get_text() == "every game failed"
    assert labels(br.plot.strategies(path)[0, 0])[0] == "0 (1 failed)"


@pytest.mark.slow
@pytest.mark.parametrize("temperature", [None, 0.5])
def test_the_square_has_the_paths_and_the_flow(temperature):
    response = br.Logit(temperature) if temperature else br.Hard()
    names = br.Names(rows=[r"$\a$", "b"], columns=[r"$\c$", "d"])
    game = br.Game.from_matrix([[2, -1], [-1, 1]], names=names)
    path = spiral(
        game, [[[0.9, 0.1]], [[0.3, 0.7]]], [[0.2, 0.8]], br.BestResponse(response=response)
    )
    axes = br.plot.square(path, game, response=response)
    assert_close(axes.lines[1].get_xydata(), np.stack([x[1, :, 0, 0] for x in path.strategies], 1))
    points, flow = arrows(axes)
    gains = np.c_[5 * points[:, 1] - 2, 2 - 5 * points[:, 0]]  # of the first action over the second
    reply = 1 / (1 + np.exp(-gains / temperature)) if temperature else gains > 0
    assert_close(flow, reply - points)


def test_the_flow_is_that_of_the_auxiliary_game():
    game = br.games.big_match(0.75)
    axes = br.plot.square(br.run(game, br.SeparateBeliefs(), horizon=1e300), game, "playing")
    points, flow = arrows(axes)
    assert ((flow[:, 1] > 0) == (points[:, 0] < 0.2)).all()  # in the stage game it would be 0.5


def test_on_the_simplex_each_player_heads_for_the_corner_that_beats_the_other():
    game = br.games.rock_paper_scissors()
    rock, scissors = [[0.8, 0.15, 0.05]], [[0.05, 0.15, 0.8]]
    for other, best in (rock, "paper"), (scissors, "rock"):
        axes, _ = br.plot.simplex(spiral(game, rock, other), game)
        corners = {text.get_text(): np.array(text.xy) for text in axes.texts}
        start = axes.lines[0].get_xydata()[0]
        assert_close(start, np.dot(rock[0], [corners[name] for name in game.names.rows]))
        points, flow = arrows(axes)
        nearest = np.linalg.norm(points - start, axis=1).argmin()
        assert_close(points[nearest] + flow[nearest], corners[best])


def test_portraits_refuse_what_they_cannot_draw():
    game = br.games.big_match(0.75)
    path = br.run(game, br.SeparateBeliefs(), horizon=1e300)
    with pytest.raises(ValueError, match=r"state playing has 2×2 actions: plot\.square is for"):
        br.plot.simplex(path, game)
    with pytest.raises(ValueError, match="not of this game"):
        br.plot.square(path, br.games.matching_pennies())
    with pytest.raises(ValueError, match="one game, not a batch"):
        br.plot.square(path, game.replace(discount=[0.5, 0.6]))


def test_a_sweep_is_its_median_over_games():
    error = np.arange(1.0, 19).reshape(2, 3, 3) ** 4
    error[0, 0, 0] = np.nan
    axes = "rule", "gain", "game"
    results = xr.Dataset(
        {"error": (axes, error), "small": (axes, error < 700)},
        {"rule": [r"$\a$", "b"], "gain": [0.1, 1, 10]},
    )
    drawn = br.plot.sweep(results, "error")
    assert_close(drawn.images[0].get_array().data, np.nanmedian(error, -1))
    assert [x.get_text() for x in drawn.get_yticklabels()] == [r"$\a$", "b"]
    assert drawn.get_title() == "error: median of 3 games (1 NaN left out)"
    shares = br.plot.sweep(results.small.isel(rule=0)).images[0].get_array().data
    assert_close(shares, np.array([[2 / 3, 2 / 3, 0]]))
    assert br.plot.sweep(results.error * np.nan).texts[0].get_text() == "nan"
    with pytest.raises(ValueError, match="name the variable"):
        br.plot.sweep(results)
    with pytest.raises(ValueError, match="one or two axes"):
        br.plot.sweep(results.error.expand_dims("seed"))


def test_a_design_shows_the_lowest_loss_so_far_of_its_best_start():
    losses = np.array([[5, 4, np.nan, np.nan], [3, 6, 1, 2], [np.nan] * 4])
    result = br.Design(
        None, np.array([4, 1, np.nan]), losses, np.arange(3) == 1, np.array([2, 4, 1])
    )
    lowest, tried, *others = br.plot.design(result).lines
    assert lowest.get_ydata().tolist() == [3, 3, 1, 1]
    assert tried.get_ydata().tolist() == [3, 6, 1, 2]
    assert len(others) == 2


def test_on_the_pitch_a_player_with_an_open_goal_scores():
    solution = br.solve(br.games.soccer())
    for player, (x, y), direction in ("A", (0, 2), -1), ("B", (4, 1), 1):
        axes = br.plot.soccer(solution, player=player, ball=player, opponent=(3, 2))
        points, moves = arrows(axes)
        assert_close(moves[(points == (x, y)).all(1)], np.array([[direction, 0]]))
        heat = axes.images[0].get_array()
        assert heat[y, x] == pytest.approx(-0.1 * direction)
        assert np.argwhere(heat.mask).tolist() == [[3, 2]]
    with pytest.raises(ValueError, match="opponent must be"):
        br.plot.soccer(solution, opponent=(4, 0))
    with pytest.raises(ValueError, match="not one game of soccer"):
        br.plot.soccer(br.solve(br.games.big_match()))


@pytest.mark.slow
def test_long_names_neither_collide_nor_squeeze_the_panel():
    states = [f"({s},true,0) and more" for s in range(4)]
    names = br.Names(states, ["wait for the other player to move first", "go"])
    game = random(states=4, actions=2).replace(names=names)
    assert all(x.get_rotation() for x in br.plot.values(br.solve(game)).get_xticklabels())
    panel = br.plot.strategies(br.run(game, br.ClosedLoop(), horizon=1), 0)[0, 0]
    panel.figure.draw_without_rendering()
    assert panel.get_position().width > 0.4
