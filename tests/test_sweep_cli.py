from functools import partial

import jax
import numpy as np
import pytest
import xarray

import jaxbr as br
from jaxbr.cli import main
from jaxbr.cli.course import KINDS, Course
from jaxbr.cli.sweep import _experiment


@pytest.mark.slow
def test_the_standard_study_writes_its_dataset_and_figure(tmp_path, capsys):
    line = "--dynamics closed-loop --discounts 0 0.9 --sizes 1x2x2 --count 5 --horizon 1e6 --seed 3"
    assert main(["sweep", str(tmp_path), *line.split()]) == 0
    assert "closed-loop" in capsys.readouterr().out
    assert (tmp_path / "summary.png").read_bytes().startswith(b"\x89PNG")
    data = xarray.load_dataset(tmp_path / "results.nc")
    np.testing.assert_array_equal(data["error"], br.open_sweep(tmp_path)["error"])

    key = jax.random.fold_in(jax.random.key(3), 4)
    game = br.games.random(key, states=1, actions=2, discount=0.9)
    (a, b), (c, d) = payoffs = np.asarray(game.rewards[0])
    value = np.clip((a * d - b * c) / (a - b - c + d), payoffs.min(1).max(), payoffs.max(0).min())
    reached = br.run(game, br.ClosedLoop(), horizon=1e6).final.values[0]
    found = data["error"].sel(dynamics="closed-loop", discount=0.9, size="1x2x2", game=4)
    np.testing.assert_allclose(found, abs(reached - value), rtol=1e-6)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--sizes 5x3", "such as 5x3x3, not '5x3'"),
        ("--sizes 0x3x3", "states must be a whole number"),
        ("--dynamics closed", "there is no dynamic 'closed'"),
        ("--discounts 1.5", "1.5"),
        ("--count 0", "count must be a whole number"),
    ],
)
def test_bad_options_are_named_and_nothing_is_written(line, message, tmp_path, capsys):
    assert main(["sweep", str(tmp_path / "study"), *line.split()]) == 2
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


def test_every_dynamic_can_be_swept():
    for name in KINDS:
        experiment = partial(_experiment, dynamics=Course(dynamics=name), size=(2, 2, 2))
        shapes = jax.eval_shape(experiment, jax.random.key(0), discount=0.5)
        assert [x.shape for x in shapes.values()] == [()] * 4
