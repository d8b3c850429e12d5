import json
import os
import subprocess
import sys

import jax
import numpy as np
import pytest
from examples import assert_close, random, stochastic_case

import jaxbr as br
from jaxbr.cli import main
from jaxbr.cli.cache import keep_compilations


@pytest.fixture
def jaxbr(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_solve_prints_values_strategies_and_their_scale(jaxbr):
    code, out, _ = jaxbr("solve big-match --discount 0.75 --plot values.svg")
    assert code == 0
    assert "playing 0.5 stop: 0.2, continue: 0.8 left: 0.5, right: 0.5" in " ".join(out.split())
    assert "factor 1 − δ" in out


def test_a_temperature_gives_the_logit_equilibrium_and_a_run_that_reaches_it(jaxbr):
    data = json.loads(
        jaxbr("run random --dynamics best-response --temperature 0.2 --horizon 40 --json")[1]
    )
    assert data["error"][-1] < 1e-12 < 1e-3 < data["error"][0]
    values = json.loads(jaxbr("solve random --temperature 0.2 --json")[1])["values"]
    assert_close(np.array(values), br.solve(random(states=5), response=br.Logit(0.2)).values)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG_CACHE_HOME")
def test_the_command_runs_in_float64_and_keeps_what_it_compiles(tmp_path):
    def solve(cache):
        line = [sys.executable, "-m", "jaxbr", "solve", "matching_pennies", "--json"]
        settings = {"XDG_CACHE_HOME": str(cache), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
        own = {name: x for name, x in os.environ.items() if "CACHE" not in name}
        done = subprocess.run(line, check=True, capture_output=True, env=own | settings)
        assert not done.stderr
        return json.loads(done.stdout)

    first = solve(tmp_path)
    assert 0 < first["upper"][0] - first["lower"][0] < 1e-12
    (used,) = tmp_path.glob("jaxbr/jit__solve-*-atime")
    written = used.read_bytes()
    assert solve(tmp_path) == first
    assert used.read_bytes() != written
    used.unlink()  # as if the write had been cut short
    assert solve(tmp_path) == first
    assert used.exists()
    assert solve(used) == first  # no folder can be made inside a file


def test_a_cache_of_the_users_own_is_left_alone(tmp_path):
    before = jax.config.jax_compilation_cache_dir
    jax.config.update("jax_compilation_cache_dir", str(tmp_path))
    settings = dict(jax.config.values)
    keep_compilations()
    after = dict(jax.config.values)
    jax.config.update("jax_compilation_cache_dir", before)
    assert after == settings


def test_a_float32_file_is_solved_in_float64(jaxbr):
    br.save(br.Game.from_matrix(np.float32([[1, -1], [-1, 2]])), "game.npz")
    assert_close(json.loads(jaxbr("solve game.npz --discount 0.999999 --json")[1])["values"], [0.2])


@pytest.mark.slow
def test_a_batch_in_chunks_equals_the_library_call(jaxbr):
    code, out, _ = jaxbr("solve random --batch 3001 --states 4 --seed 5 --json")
    assert code == 0
    assert_close(np.array(json.loads(out)["values"]), br.solve(random(5, batch=3001)).values)


def test_run_reports_convergence_and_writes_a_figure(jaxbr, tmp_path):
    code, out, _ = jaxbr("run random --batch 10 --horizon 1e100 --json --plot run.png")
    data = json.loads(out)
    assert (code, data["times"][-1]) == (0, 1e100)
    assert np.max(data["error"], 0)[-1] < 1e-8
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")
    assert "10 of 10 games certified" in jaxbr("run random --batch 10")[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ("separate_beliefs --values 1 -1 0.5 --column-values -1 --gain 3 --speeds 1 2 3", 1e-12),
        ("delta-converging", 1e-3),
        ("open-loop", 1e-9),
        ("full-best-response", 1e-9),
        ("best-response --exact --values 0 1 0", 1e-3),
        ("fictitious-play", 1e-2),
    ],
)
def test_every_dynamic_nears_its_own_reference(jaxbr, options, tolerance):
    code, out, _ = jaxbr(f"run big_match --dynamics {options} --json")
    data = json.loads(out)
    assert code == 0
    assert data["error"][-1] < min(tolerance, data["error"][0] + 1e-15)
    playing = 1 / 11 if "--exact" in options else 0.5  # f is [[1, 0], [0, 0.1]]
    assert_close(data["exact"]["values"][0], playing, 1e-6)
    assert "playing" in jaxbr(f"run big_match --dynamics {options} --plot run.png")[1]


@pytest.mark.slow
def test_a_doubtful_path_is_reported(jaxbr):
    line = "run random --states 2 --horizon 3 --values"
    assert "DOUBTFUL" in jaxbr(f"{line} 30000 -30000")[1]
    assert "DOUBTFUL" not in jaxbr(f"{line} 0 0")[1]
    assert json.loads(jaxbr(f"{line} 30000 -30000 --json")[1])["doubtful"] is True


def test_names_from_a_file_stay_text(jaxbr):
    br.save(
        br.games.big_match().replace(names=br.Names(["[bold]x[/]", ":smile:", "[/"])), "game.npz"
    )
    for command in "solve game.npz", "run game.npz --explicit 0.1 --horizon 5":
        code, out, _ = jaxbr(command)
        assert code == 0
        assert "[bold]x[/]" in out
        assert ":smile:" in out


@pytest.mark.slow
@pytest.mark.parametrize("command", ["solve", "run"])
def test_an_uncertified_game_gives_exit_code_1_and_no_value(jaxbr, command):
    br.save(stochastic_case("sqrt_absorbing", [0.5, 1 - 1e-14])[0], "games.npz")
    code, out, err = jaxbr(f"{command} games.npz --json")
    data = json.loads(out)
    assert code == 1
    assert data.get("exact", data)["values"][1] == [None] * 3
    assert "game 1 (first of 1) is not certified" in err
    assert "1 of 2 games certified" in jaxbr(f"{command} games.npz --plot games.png")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve socer", "did you mean soccer?"),
        ("solve missing.npz", "missing.npz: No such file"),
        ("solve game.doc", "must end in .npz"),
        ("solve bad.npz", "bad.npz: state 0, actions (0, 1): the reward is nan"),
        ("solve soccer --discount 1", "the discount is 1"),
        ("solve soccer --batch 3", "--batch is only for the game 'random'"),
        ("solve random --states 0", "states must be a whole number"),
        ("solve random --batch 100000000000", "3 × 3 × 5 transition probabilities would need"),
        ("solve random --states many", "many"),
        ("solve", "--game requires an argument"),
        ("run big_match --horizon -1", "horizon"),
        ("run big_match --explicit 0.01", "steps"),
        ("run big_match --dynamics open", "there is no dynamic 'open': try closed-loop"),
        ("run big_match --dynamics open-loop --gain 2", "--gain is not for open-loop"),
        ("run big_match --column-values 1", "--column-values is not for closed-loop"),
        ("run big_match --values 1 2", "--values has 2 numbers"),
        ("run big_match --values nan", "--values must be finite"),
        ("run big_match --gain -1", "the gain is -1"),
        ("run big_match --exact", "Exact cannot follow ClosedLoop"),
        ("run big_match --plot nowhere/a.png", "the folder nowhere does not exist"),
        ("run big_match --plot a.doc", "image type"),
    ],
)
def test_bad_input_gives_one_line_and_exit_code_2(jaxbr, line, message):
    np.savez("bad.npz", rewards=[[[0, np.nan]]], transitions=np.ones((1, 1, 2, 1)), discount=0)
    code, out, err = jaxbr(line)
    assert (code, out) == (2, "")
    assert len(err.splitlines()) == 1
    assert message in err


@pytest.mark.slow
def test_play_learns_the_big_match_and_says_which_states_it_never_saw(jaxbr):
    line = "play big-match --row minimax-q --column closed-loop"
    data = json.loads(jaxbr(f"{line} --json")[1])
    assert sum(data["final"]["visits"]) == data["times"][-1] == 100_000
    assert_close(np.array(data["final"]["values"])[:, 1:], np.array([[1, 0]] * 2), 0.01)
    assert "least visited state was played" in jaxbr(line)[1]
    assert "states were NEVER VISITED" in jaxbr(f"{line} --restart 0 --plot play.png")[1]
    code, _, error = jaxbr("play big-match --row sarsa")
    assert code == 2
    assert "no learner 'sarsa'" in error


def test_play_follows_the_librarys_path_for_the_same_key(jaxbr):
    data = json.loads(jaxbr("play big-match --row uniform --steps 1000 --key 3 --json")[1])
    path = br.play(
        br.games.big_match(), (br.learners.Fixed(),) * 2, steps=1000, key=jax.random.key(3)
    )
    assert data["final"]["visits"] == path.final.visits.tolist()


def test_help_lists_every_command_without_importing_jax():
    script = (
        "import sys, jaxbr_launcher; sys.argv[1:] = ['--help']; jaxbr_launcher.launch();"
        "assert 'jax' not in sys.modules"
    )
    out = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout
    assert all(name in out for name in (b"solve", b"run", b"play", b"sweep", b"convert"))
