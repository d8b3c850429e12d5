import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from examples import assert_close, masked, random, random_strategies, spoiled
from oracles import profile_value

import jaxbr as br
from jaxbr import learners as L

KEY = jax.random.key(0)
PAIR = L.FictitiousPlay(), L.DecentralizedQ()


def play(game, pair=PAIR, steps=500, key=KEY, samples=9, **options):
    return br.play(game, pair, steps=steps, key=key, samples=samples, **options)


class Witness(L.Learner):
    """She plays her first action, and sums her rewards and their squares."""

    def init(self, seat):
        return jnp.zeros(2, seat.discount.dtype)

    def act(self, seat, memory, draw):
        return 0

    def update(self, seat, memory, seen):
        return memory + jnp.stack([seen.reward, seen.reward**2])

    def estimates(self, seat, memory):
        return 0 * memory[0], seat.uniform


@pytest.mark.parametrize(("states", "successors"), [(20, None), (4, 3)])
def test_fixed_strategies_visit_states_and_earn_as_their_chain_says(states, successors, precision):
    game = masked(random(states=states, actions=(2, 3), discount=0.5, successors=successors))
    row, column = random_strategies(game)
    origin, restart = np.arange(states) / sum(range(states)), np.linspace(0.05, 0.5, states)
    steps, pair = 4 * 10**6, (L.Fixed(row), L.Fixed(column))
    final = play(game, pair, steps, origin=origin, restart=restart).final
    chain = np.einsum("sa,sb,sabn->sn", row, column, game.to_dense().transitions)
    chain = (1 - restart[:, None]) * chain + restart[:, None] * origin
    assert_close(final.visits / steps, np.linalg.matrix_power(chain, 200)[0], 1.5e-3)
    seen = np.asarray(final.visits) > 10**4
    assert seen.sum() >= states - 1
    expected = profile_value(game, row, column)  # restarts must not reach the estimates
    assert_close(final.values[:, seen], np.stack([expected[seen]] * 2), 0.015)


def test_a_blind_learner_sees_only_her_reward_which_has_zero_sum_noise():
    game = br.Game.from_matrix([[2.0, 9], [9, 9]])
    row, column = play(game, (Witness(), Witness()), 10**6, noise=0.5).final.memories
    assert_close(row[0] / 1e6, np.array([2, 4.25]), 0.008)
    assert_close(column, row * np.array([-1, 1]))


@pytest.mark.parametrize(
    ("method", "mistake", "message"),
    [
        ("act", lambda seat, *_: seat.payoffs[0, 0], "knows_model = True"),
        ("act", lambda seat, *_: len(seat.opponent_legal), "sees_opponent = True"),
        ("update", lambda _, x, seen: x[seen.opponent_action], "sees_opponent = True"),
        ("update", lambda _, x, seen: x == seen.opponent_action, "sees_opponent = True"),
        ("update", lambda _, x, seen: x[:1], r"Wrong.update .* float64\[2\] into float64\[1\]"),
        ("act", lambda seat, *_: seat.uniform, "Wrong.act must return one action's index"),
    ],
)
def test_a_learner_who_peeks_or_breaks_the_interface_is_refused(method, mistake, message):
    wrong = type("Wrong", (Witness,), {method: staticmethod(mistake)})
    with pytest.raises((TypeError, IndexError), match=message):
        play(random(), (wrong(), Witness()))


def test_classes_with_the_same_fields_never_share_compiled_code():
    for one, other in (L.MinimaxQ(), L.IndependentQ()), (br.OpenLoop(), br.BestResponse()):
        assert jax.tree.structure(one) != jax.tree.structure(other)


def test_many_actions_and_no_exploration_play():
    pair = L.ModelFreeFictitiousPlay(), L.IndependentQ(exploration=None)
    assert play(random(states=2, actions=51), pair).ok


@pytest.mark.slow
def test_play_restarts_from_absorbing_states_unless_told_not_to():
    game, pair = br.games.big_match(), (L.MinimaxQ(),) * 2
    assert_close(play(game, pair, 10**5).final.values, np.array([[0.5, 1, 0]] * 2), 0.01)
    pair = tuple(x.replace(initial=0.25) for x in pair)
    stuck = play(game, pair, origin=[0, 1, 0], restart=0)
    assert stuck.visits[-1].tolist() == [0, 500, 0]
    assert_close(stuck.values[:, :, ::2], np.full((9, 2, 2), 0.25))


@pytest.mark.slow
def test_the_path_depends_on_the_key_alone_and_resumes_exactly():
    games = random(batch=3)
    whole = play(games, steps=1000)
    first = play(games, steps=333)
    rest = play(games, steps=667, start=first.final)
    assert rest.times[[0, -1]].tolist() == [333, 1000]
    assert_close(rest.final, whole.final, 0)
    assert_close(rest.values[:, 0], first.final.values, 0)
    assert (
        play(games, steps=1000, key=jax.random.key(1)).values[:, -1] != whole.final.values
    ).all()
    assert (whole.visits.sum(-1) == whole.times).all()
    for player in 0, 1:
        energy = br.metrics.energy(games, whole.final.strategies, whole.final.values[:, player])
        assert_close(whole.energy[:, -1, player], energy)


@pytest.mark.slow
def test_a_batch_of_keys_equals_vmap_and_single_calls():
    games, keys = random(batch=3), jax.random.split(KEY, 3)
    batch = play(games, key=keys)
    assert_close(jax.jit(jax.vmap(lambda g, k: play(g, key=k)))(games, keys), batch, 1e-10)
    assert_close(play(games[1], key=keys[1]).values, batch.values[1], 1e-10)


def test_members_that_share_a_key_draw_their_own_numbers():
    copies = random().replace(discount=[0.9] * 3)
    values = play(copies, key=jax.random.split(KEY, (2, 1))).final.values
    assert len(np.unique(values[..., 0, 0])) == 6


def test_the_loop_for_accelerators_gives_the_same_path(monkeypatch):
    games = masked(random(batch=3))
    expected = play(games)
    monkeypatch.setattr(sys.modules["jaxbr.play.match"], "as_one_kernel", lambda *_: None)
    jax.clear_caches()
    assert_close(play(games), expected, 1e-10)
    jax.clear_caches()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("operation", "fused"),
    [
        (lambda x: x + jnp.asarray(np.arange(3000.0))[x[0].astype(int)], True),
        (jax.jit(lambda x: x + jnp.asarray(np.arange(3000.0))[x[0].astype(int)]), None),
        (jnp.sort, False),
        (lambda x: jax.lax.top_k(x, 2)[0], False),
        (lambda x: (jnp.tile(x, (8, 4)) @ jnp.tile(x, (8, 4)))[0, :2], False),
        (lambda x: (x * jnp.ones((5000, 1))).sum(0), False),
    ],
)
def test_a_cpu_plays_in_one_kernel_unless_a_learner_needs_a_library(operation, fused):
    class Odd(Witness):
        def update(self, seat, memory, seen):
            return jnp.tanh(operation(memory)) + seen.reward

    program = jax.jit(lambda game: play(game, (Odd(), Witness()))).lower(random()).compile()
    assert program(random()).ok
    if jax.default_backend() == "cpu" and fused is not None:
        assert ('inlineable="false",xla_cpu_small_call' in program.as_text()) == fused


def test_a_step_copies_no_table_of_a_large_sparse_game():
    game = random(states=997, actions=4, successors=2)
    pair = L.ModelFreeFictitiousPlay(), L.DecentralizedQ()
    text = jax.jit(lambda game: play(game, pair)).lower(game).compile().as_text()
    steps = [part for part in text.split("\n\n") if " conditional(" in part]
    assert steps or jax.default_backend() != "cpu"
    lines = [
        line.split(" copy(")[0] for part in steps for line in part.split("\n") if " copy(" in line
    ]
    assert not [line for line in lines if "997" in line.split("=")[1]]


def test_one_bad_game_is_flagged_and_changes_no_other():
    games = random(batch=3)
    clean, path = play(games), play(spoiled(games, 1))
    assert path.ok.tolist() == [True, False, True]
    assert np.isnan(path.values[1]).all()
    assert_close(path.values[::2], clean.values[::2], 0)


def test_an_illegal_action_fails_the_game():
    legal = [[[True, True]], [[False, True]]], [[True, True]]
    games = br.Game.from_matrix(np.eye(2)).replace(legal=legal)
    assert play(games, (Witness(), Witness())).ok.tolist() == [True, False]


def test_new_rates_and_lengths_do_not_compile_again(compilations):
    def once(steps, power):
        return play(random(), (L.Fixed(value_rate=L.Decay(power)), L.Fixed()), steps)

    once(100, 0.7)
    compilations.clear()
    assert once(10**4, 0.9).times[-1] == 10**4
    assert not compilations


def test_the_default_rates_are_the_documented_decays_and_need_no_check():
    assert not list(L.FictitiousPlay().belief_rate.faults("belief_rate"))
    counts = jnp.array([0.0, 1, 1000, 2**31])
    learner = L.ModelFreeFictitiousPlay()
    assert_close(learner.belief_rate(counts), L.Decay(3 / 4)(counts))
    assert_close(learner.exploration(counts), L.Decay(1 / 2, clock=1 / 30)(counts))


def test_play_refuses_to_be_differentiated():
    game = random()
    with pytest.raises(TypeError, match="play cannot be differentiated"):
        jax.grad(lambda r: play(game.replace(rewards=r)).values.sum())(game.rewards)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pair": L.Fixed()}, "must be a pair"),
        ({"pair": (L.Fixed, L.Fixed())}, "row learner must be an instance"),
        ({"pair": (L.Fixed(), br.FictitiousPlay())}, "column learner must be an instance"),
        ({"pair": (L.MinimaxQ(value_rate=-0.1), L.Fixed())}, r"value_rate is -0.1, outside \[0"),
        ({"pair": (L.Fixed(), L.ClosedLoop(L.Decay(-1)))}, "column learner, the power of belief"),
        ({"pair": (L.Fixed(), L.ClosedLoop(L.Decay(1, scale=-1)))}, "scale of belief_rate is -1"),
        ({"pair": (L.ClosedLoop(lambda c: 1 - c / 4), L.Fixed())}, "belief_rate is -0.25"),
        ({"pair": (L.Fixed(speeds=[1, 1, -1, 1]), L.Fixed())}, "state 2: .* speed is -1"),
        (
            {"pair": (L.Fixed(initial=[1, 2]), L.Fixed())},
            r"initial has shape \(2,\).*\(\.\.\., 4\)",
        ),
        ({"pair": (L.Fixed(), L.Fixed(np.ones((4, 2)) / 2))}, r"strategy has shape \(4, 2\)"),
        ({"pair": (L.Fixed(np.ones((4, 3))), L.Fixed())}, "sum to 3, not 1"),
        ({"pair": (L.DecentralizedQ(temperature=0), L.Fixed())}, "temperature is 0"),
        ({"pair": (L.ClosedLoop(response=br.Logit(-1)), L.Fixed())}, "temperature is -1"),
        ({"steps": 0}, "whole number from 1"),
        ({"steps": 1.5}, "whole number from 1"),
        ({"steps": 1e10}, "2,147,483,647"),
        ({"key": 0}, "must be a JAX random key"),
        ({"origin": [1, 1, 0, 0]}, "origin's probabilities sum to 2"),
        ({"restart": 2}, "chance of a restart is 2"),
        ({"noise": -1}, "noise is -1"),
        ({"start": br.ClosedLoop().init(random())}, "start must be an instance"),
    ],
)
def test_bad_input_is_refused_by_name(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        play(random(), **options)


def test_a_start_must_come_from_the_same_kinds_of_learner():
    games = random(batch=3)
    with pytest.raises(ValueError, match="other kinds of learner"):
        play(games, PAIR[::-1], start=play(games).final)
    with pytest.raises(ValueError, match="the start's state is 7"):
        play(games, start=play(games).final.replace(state=np.full(3, 7)))
