"""Each experiment checks its own claims, here on a few games."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(__file__).parent.parent / "experiments"
HELPERS = {"study", "hard_games", "rational"}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted({x.stem for x in FOLDER.glob("*.py")} - HELPERS))
def test_the_quick_mode_upholds_its_claims_and_draws_a_figure(name, tmp_path):
    command = [sys.executable, FOLDER / f"{name}.py", "--quick", "--out", tmp_path]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "holds:" in result.stdout
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("lower", "upper", "holds"),
    [(0.5, 0.5, True), (np.nextafter(0.5, 1), 1, False), (0, np.nextafter(0.5, 0), False)],
)
def test_the_rational_check_sees_a_bound_that_is_one_rounding_out(lower, upper, holds):
    # In the Big Match at δ = 1/2, stopping with the chance 1/3 secures exactly 1/2.
    rewards = np.array([np.eye(2), np.ones((2, 2)), np.zeros((2, 2))])
    successors = np.array([[[1, 2], [0, 0]], [[1, 1], [1, 1]], [[2, 2], [2, 2]]])[..., None]
    game = rewards, successors, np.ones(successors.shape), 0.5, np.ones((2, 3, 2), bool)
    strategies = np.tile([1.0, 2.0], (3, 1)), np.ones((3, 2))
    bounds = np.array([[lower, 1, 0], [upper, 1, 0]])
    check = runpy.run_path(FOLDER / "rational.py")["bounds_hold"]
    assert check(*game, strategies, *bounds) == holds
