from functools import partial

import jax
import jax.numpy as jnp
import learning_oracles as papers
import numpy as np
import pytest
from examples import assert_close, masked, random, random_strategies
from oracles import best_replies

import jaxbr as br
from jaxbr import learners as L
from jaxbr.matrix.equilibrium import equilibrium

KEY = jax.random.key(0)
NAMED = L.FictitiousPlay, L.ModelFreeFictitiousPlay, L.DecentralizedQ, L.MinimaxQ
ALPHA, BETA = L.Decay(0.6), L.Decay(1, clock=1 / 4, scale=3 / 4)


def watched(kind):
    """The same learner, who also remembers her last action in each state."""

    class Watched(kind):
        def init(self, seat):
            return super().init(seat), jnp.int32(0)

        def act(self, seat, memory, draw):
            return super().act(seat, memory[0], draw)

        def update(self, seat, memory, seen):
            return super().update(seat, memory[0], seen), seen.action

        def estimates(self, seat, memory):
            return super().estimates(seat, memory[0])

    return Watched


RULES = {
    "fictitious": (L.FictitiousPlay, {"belief_rate": ALPHA}, papers.fictitious_play),
    "model-free": (
        L.ModelFreeFictitiousPlay,
        {"belief_rate": papers.alpha},
        partial(papers.fictitious_play, model=False),
    ),
    "closed loop": (L.ClosedLoop, {"belief_rate": ALPHA}, papers.closed_loop),
    "decentralized": (
        L.DecentralizedQ,
        {"gain_rate": ALPHA, "temperature": 0.7, "exploration": None},
        partial(papers.decentralized_q, temperature=0.7),
    ),
    "minimax": (L.MinimaxQ, {}, papers.minimax_q),
    "independent": (L.IndependentQ, {}, papers.independent_q),
}


@pytest.mark.parametrize(
    ("row", "column", "successors"),
    [
        ("model-free", "fictitious", None),
        ("decentralized", "minimax", None),
        ("closed loop", "independent", 2),
    ],
)
def test_each_learner_follows_her_papers_rule_against_any_other(row, column, successors):
    game, steps = random(states=3, actions=(2, 4), discount=0.8, successors=successors), 300
    initial = np.array([[0.3, -0.2, 0.1], [-0.5, 0.4, 0.0]])
    rules = RULES[row], RULES[column]
    pair = [
        watched(kind)(value_rate=BETA, initial=own, **options)
        for (kind, options, _), own in zip(rules, initial, strict=True)
    ]
    log = br.play(
        game,
        pair,
        steps=steps,
        key=KEY,
        restart=0,
        samples=steps + 1,
        record=lambda _, now: (now.state, now.memories[0][1], now.memories[1][1]),
    )
    states, rows, columns = map(np.asarray, log.recorded)
    path = [
        (s, rows[t + 1, s], columns[t + 1, s], states[t + 1]) for t, s in enumerate(states[:-1])
    ]
    r, p = np.asarray(game.rewards), np.asarray(game.to_dense().transitions)
    assert all(p[step] > 0 for step in path)
    views = (r, p, path), (-r.mT, p.swapaxes(1, 2), [(s, b, a, n) for s, a, b, n in path])
    for player, sign in enumerate((1, -1)):
        r, p, path = views[player]
        values, strategy = rules[player][2](r, p, 0.8, sign * initial[player] / 0.2, path)
        assert_close(log.final.values[player], sign * 0.2 * values, 1e-8)
        if strategy is not None:
            assert_close(log.final.strategies[player], strategy, 1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("kind", NAMED)
def test_the_defaults_converge_in_self_play_whatever_the_discount_scale_and_offset(kind):
    discount, scale, offset = np.array([[0.7, 0.95, 0.7, 0.7], [1, 1e3, 1e-6, 1], [0, 0, 0, -20]])
    games = random(11, states=3, discount=0.5, batch=(5, 1))
    rewards = games.rewards * scale[:, None, None, None] + offset[:, None, None, None]
    games = games.replace(rewards=rewards, discount=discount)
    path = br.play(games, (kind(), kind()), steps=10**6, key=KEY, samples=7)
    error = np.median(path.error(br.solve(games).values), 0) / (2 * scale[:, None])
    gaps = br.metrics.exploitability(games, path.final.strategies).max(-1) / (2 * scale)
    assert (error[:, -1] <= 0.01).all()
    assert (error[:, -1] < error[:, -3] / 2).all()
    assert (np.median(gaps, 0) <= 0.05).all()


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*NAMED, L.ClosedLoop, L.IndependentQ])
def test_all_but_minimax_q_find_the_best_reply_to_a_fixed_opponent(kind):
    game = masked(random(3, states=3, actions=(4, 3), discount=0.7))
    row, column = random_strategies(game)
    path = br.play(game, (kind(), L.Fixed(column)), steps=10**6, key=KEY, samples=2)
    floor, ceiling = best_replies(game, row, column)
    assert (floor <= ceiling).all()
    value = np.asarray(br.solve(game).values)
    assert abs(ceiling - value).max() > 0.1
    expected = value if kind is L.MinimaxQ else ceiling
    assert_close(path.final.values[0], expected, 0.015)
    assert not np.asarray(path.final.strategies.row)[~np.asarray(game.legal.rows)].any()
    if kind is not L.MinimaxQ:
        assert_close(br.evaluate(game, (path.final.strategies.row, column)), ceiling, 0.02)


@pytest.mark.slow
@pytest.mark.parametrize(("options", "discount"), [({}, 0.9), ({"integers": 1}, 0)])
def test_minimax_q_is_optimal_in_her_table_after_every_step(options, discount, precision):
    """Whole rewards and no discount keep the table full of ties."""
    game = masked(random(states=2, actions=(5, 4), discount=discount, batch=4, **options))

    def record(game, now):
        return now.memories[0].payoffs.mean, now.strategies.row, now.values[0]

    pair = L.MinimaxQ(exploration=0.5), L.Fixed()
    path = br.play(game, pair, steps=700, key=KEY, samples=701, record=record)
    tables, strategies, values = (np.asarray(x, float) for x in path.recorded)
    rows, columns = (np.asarray(x)[:, None] for x in game.legal)
    earned = np.where(columns, np.einsum("...a,...ab->...b", strategies, tables), np.inf).min(-1)
    tolerance = 100 * np.finfo(game.dtype).eps
    assert_close(values, earned, tolerance)
    assert (strategies >= 0).all()
    assert not (strategies * ~rows).any()
    assert_close(strategies.sum(-1), np.ones_like(values), tolerance)
    legal = [np.broadcast_to(x, (*values.shape, x.shape[-1])) for x in (rows, columns)]
    trailing = [np.moveaxis(x, -1, 0) for x in legal]
    _, y = equilibrium(np.moveaxis(path.recorded[0], (-2, -1), (0, 1)), *trailing)
    conceded = np.where(rows, np.einsum("...ab,b...->...a", tables, y), -np.inf).max(-1)
    assert_close(values, conceded, tolerance)


@pytest.mark.slow
def test_logit_learners_rest_at_the_logit_equilibrium():
    game, response = masked(random(states=3, discount=0.7)), br.Logit(0.5)
    pair = L.FictitiousPlay(response=response), L.ClosedLoop(response=response)
    final = br.play(game, pair, steps=10**6, key=KEY, samples=2).final
    exact = br.solve(game, response=response)
    assert abs(exact.values - br.solve(game).values).max() > 0.05
    assert_close(final.values, np.stack([exact.values] * 2), 0.005)
    assert_close(final.strategies, exact.strategies, 0.03)


def test_speeds_scale_the_steps_of_each_state_and_rates_batch():
    stay = np.eye(2)[:, None, None]
    game = br.Game.from_arrays(np.ones((2, 1, 1)), stay, 0)
    pair = L.Fixed(value_rate=np.array([0.01, 0.02]), speeds=[1, 0.25]), L.Fixed(value_rate=1)
    final = br.play(game, pair, steps=100, key=KEY).final
    steps = np.outer([0.01, 0.02], [1, 0.25])
    assert_close(final.values[:, 0], 1 - (1 - steps) ** np.asarray(final.visits))


@pytest.mark.slow
def test_counts_and_averages_do_not_stall_in_float32(float32):
    """After 1e8 steps of a plain average, each is less than half a rounding."""
    game, pair = br.Game.from_matrix([[1.0]]), (L.Fixed(value_rate=L.Decay(1)),) * 2
    first = br.play(game, pair, steps=10**8, key=KEY, samples=2).final
    final = br.play(
        game.replace(rewards=game.rewards * 2), pair, steps=10**7, key=KEY, start=first, samples=2
    ).final
    assert final.values.dtype == np.float32
    assert final.visits.tolist() == [110_000_000]
    assert_close(final.values, np.full((2, 1), 12 / 11), 1e-6)
