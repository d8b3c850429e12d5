import subprocess
import sys
from xml.etree import ElementTree

import jax
import numpy as np
import pytest
from examples import assert_close, random, spoiled

import jaxbr as br

AWKWARD = br.Names(["<b>x</b>", "$a$ & [red]", "=1+1"], ["<i>", "$"], ["</td>", ":smile:"])


def rows(result):
    """The cells of its HTML tables, as a browser would show them."""
    page = ElementTree.fromstring(result._repr_html_())
    return [["".join(cell.itertext()) for cell in row] for row in page.iter("tr")]


def flat(result):
    return " ".join(repr(result).split())


@pytest.fixture(scope="module")
def results():
    """Of the Big Match, whose states differ in their actions."""
    with jax.enable_x64(True):
        game = br.games.big_match(0.75)
        return game, br.solve(game), br.run(game, br.SeparateBeliefs(), horizon=1e300)


@pytest.fixture(scope="module")
def batch():
    """The same for six games, of which the fourth fails."""
    with jax.enable_x64(True):
        games = spoiled(random(batch=6), 3)
        return games, br.solve(games), br.run(games, br.ClosedLoop(), horizon=1e6)


def test_a_matrix_game_is_its_matrix():
    assert rows(br.games.matching_pennies()) == [
        ["", "heads", "tails"],
        ["heads", "1", "-1"],
        ["tails", "-1", "1"],
    ]


def test_a_game_lists_its_legal_moves_whether_sparse_or_dense(results):
    moves = rows(results[0])[1:]
    assert len(moves) == 6
    assert moves[0] == ["playing", "stop", "left", "1", "won: 1"]
    sparse = random(successors=2)
    assert rows(sparse) == rows(sparse.to_dense())


def test_results_show_values_strategies_and_their_scale(results):
    _, solution, path = results
    play = ["stop: 0.2, continue: 0.8", "left: 0.5, right: 0.5"]
    assert rows(solution)[1] == ["playing", "0.5", *play]
    assert ["playing", "0.5", "0.5", *play] in rows(path)
    assert f"playing 0.5 {' '.join(play)}" in flat(solution)
    assert "1e+300" in flat(path)
    assert "0 0.5 0.5 0: 0.2, 1: 0.8" in flat(path.final)
    assert all("factor 1 − δ" in flat(x) for x in (solution, path, path.final))


@pytest.mark.slow
def test_a_batch_shows_quantiles_and_counts_its_failures(batch):
    _, solution, path = batch
    expected = np.nanquantile(solution.values[:, 0], [0, 0.5, 1])
    assert_close(np.array(rows(solution)[1][1:], float), expected, 1e-6)
    assert "5 of 6 games certified" in flat(solution)
    assert "FAILED in 1 of 6" in flat(path)
    assert float(rows(path)[1][2]) == pytest.approx(np.nanmax(path.energy[:, 0]), rel=0.05)
    assert "nan" not in flat(solution) + flat(path)


def test_a_failure_does_not_look_like_an_answer(batch):
    solution, path = jax.tree.map(lambda x: x[3], batch[1:])
    assert rows(solution)[1] == rows(path)[-4] == ["0", "nan", "nan", "nan"]
    assert "NOT certified" in flat(solution)
    assert "FAILED" in flat(path)


def test_limits_and_designs_are_tables():
    limit = br.asymptotic_value(br.games.big_match())
    assert rows(limit)[1] == ["playing", "0.5"]
    assert_close(limit.to_pandas().loc["won", "value"], 1, 1e-9)
    found = br.design(lambda x: x**2, np.array([3.0, 2.0]), steps=1, restarts=True)
    assert rows(found)[1:] == [["1", "4", "4", "1", "True"], ["0", "9", "9", "1", "True"]]


def test_names_stay_text(results):
    for result in results:
        named = result.replace(names=AWKWARD)
        shown = " ".join(cell for row in rows(named) for cell in row)
        for name in (*AWKWARD.states, *AWKWARD.rows, *AWKWARD.columns):
            assert name in shown
            assert name in flat(named)
        assert "$a$" not in named._repr_html_()  # a notebook would typeset it
        assert set(named.to_pandas().index.get_level_values("state")) == set(AWKWARD.states)


@pytest.mark.parametrize(
    "build", [br.games.soccer, lambda: br.games.blotto(30), lambda: random(batch=(300, 20))]
)
def test_a_large_game_is_shown_briefly_and_compiles_nothing(build, compilations):
    game = build()
    compilations.clear()
    assert 4 < len(rows(game)) < 15
    assert len(repr(game)) < 1500
    assert not compilations


def test_objects_without_numbers_show_their_shapes(results):
    shown = []
    jax.jit(lambda *traced: shown.extend(map(flat, (*traced, results[1]))))(*results)
    assert "rewards=float64[3,2,2]" in shown[0]
    assert "values=float64[3]" in shown[1]
    assert "'energy': float64[65,2,3]" in shown[2]
    assert shown[3] == flat(results[1])
    assert "values=(3,)" in flat(jax.tree.map(np.shape, results[1]))
    assert "rewards=float64[3,2,2]" in jax.eval_shape(lambda: results[0])._repr_html_()
    with pytest.raises(TypeError, match="a traced Solution has no numbers yet"):
        jax.jit(br.Solution.to_xarray)(results[1])


def test_a_subclass_is_shown_in_the_same_way(results):
    class Walk(br.Trajectory):
        clock = "steps"

    walk = Walk(**vars(results[2]))
    assert flat(walk).startswith("Walk: 3 states, steps from 0 to 1e+300")


def test_unnormalized_values_are_discounted_sums(results, batch):
    _, solution, path = results
    assert_close(solution.unnormalized_values, np.array([2, 4, 0]))
    assert_close(path.unnormalized_values[-1], np.array([[2, 4, 0]] * 2))
    assert_close(batch[2].unnormalized_values[0], 10 * batch[2].values[0])

    def won(discount):
        return br.solve(results[0].replace(discount=discount)).unnormalized_values[..., 1]

    assert_close(jax.grad(won)(0.75), 16, 1e-9)  # of 1/(1 − δ)


def test_a_game_converts_without_its_impossible_moves(results):
    frame = results[0].to_pandas("reward", "probability")
    assert len(frame) == 6
    assert frame.loc["playing", "stop", "left", "won"].tolist() == [1, 1]
    assert results[0].to_pandas().loc[("lost", "wait", "wait"), "reward"] == 0
    assert results[0].to_xarray().reward.count() == 6
    move = br.games.soccer().to_xarray().sel(state="A*(2,3) B(1,1)", row="W", column="S")
    assert set(move.next_state[move.probability > 0].to_numpy()) == {"A*(2,2) B(2,1)"}


def test_results_convert_with_their_names(results):
    _, solution, path = results
    assert_close(solution.to_pandas().loc["playing", "unnormalized_value"], 2)
    assert_close(solution.to_pandas("row_strategy").loc["playing", "stop"].item(), 0.2)
    data = path.to_xarray()
    assert data.value.dims == ("time", "player", "state")
    assert_close(data.value.sel(time=1e300, player="column", state="playing").item(), 0.5)
    assert_close(data.column_strategy.to_numpy(), path.strategies.column)


def test_batches_convert_with_an_axis_each(batch):
    _, solution, path = batch
    frame = path.to_pandas()
    assert frame.index.names == ["game", "time", "state"]
    assert frame.loc[(2, 1e6, 1), "value"] == path.final.values[2, 1]
    assert not frame.loc[3, "ok"].any()
    frame.loc[:, "value"] = 0  # the user's to change, unlike JAX's arrays
    square = jax.tree.map(lambda x: x.reshape(2, 3, *x.shape[1:]), solution)
    assert square.to_xarray().value.dims == ("game_0", "game_1", "state")
    with pytest.raises(ValueError, match="no variable 'values': try value, "):
        solution.to_pandas("values")


def test_a_run_with_its_own_record_shows_and_converts_that(results):
    def record(game, state):
        return {"values": state.values, "pair": state.values[:2]}

    path = br.run(results[0], br.ClosedLoop(), horizon=10, record=record, samples=4)
    assert "'pair': float64[4,2]" in flat(path)
    data = path.to_xarray()
    assert (data.value.dims, data.pair.dims) == (("time", "state"), ("time", "pair_0"))


def test_importing_and_displaying_load_no_table_or_plot_library():
    code = "import sys, jaxbr; repr(jaxbr.games.big_match()); jaxbr.plot; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "jaxbr.plot" in loaded
    assert not {"pandas", "xarray", "matplotlib"} & set(loaded)
