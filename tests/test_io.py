from pathlib import Path

import jax
import numpy as np
import pytest
from examples import assert_close, masked, random

import jaxbr as br

PLAIN = {"rewards": [[[1, 0], [0, 1]]], "transitions": np.ones((1, 2, 2, 1)), "discount": 0.5}


@pytest.mark.parametrize("options", [{}, {"successors": 2, "batch": (2, 3)}, {"dtype": np.float32}])
def test_save_then_load_is_the_identity(options, tmp_path):
    names = br.Names(["NA", "01", "=1+1", "é\0 "], [["a"], ["b", "c"], [], ["d"]], list("xyz"))
    game = masked(random(**options)).replace(names=names)
    br.save(game, tmp_path / "game.NPZ")
    loaded = br.load(tmp_path / "game.NPZ")
    assert (loaded.names, loaded.dtype) == (names, game.dtype)
    assert jax.tree.structure(loaded) == jax.tree.structure(game)
    assert_close(loaded, game, 0)
    assert [path.name for path in tmp_path.iterdir()] == ["game.NPZ"]


def test_a_file_of_format_1_opens():
    loaded = br.load(Path(__file__).parent / "cases" / "big_match_format_1.npz")
    assert loaded.names.row(0, 1) == "continue"
    assert_close(br.solve(loaded).values, np.array([0.5, 1, 0]))


def test_plain_arrays_load_and_the_discount_can_be_given(tmp_path):
    np.savez(tmp_path / "game.npz", **PLAIN)
    assert br.load(tmp_path / "game.npz").discount == 0.5
    assert br.load(tmp_path / "game.npz", discount=0).discount == 0


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (PLAIN | {"jaxbr_format": 2}, "version 2"),
        (PLAIN | {"names": np.array([{}], object)}, "plain arrays"),
        (PLAIN | {"names": "[1"}, "JSON object"),
        (PLAIN | {"legal_row": [[1, 0]]}, "no part of a game: legal_row"),
        (PLAIN | {"discount": 1}, "the discount is 1"),
        ({"rewards": PLAIN["rewards"]}, "no array 'transitions'"),
    ],
)
def test_a_bad_archive_is_refused_by_name(arrays, message, tmp_path):
    np.savez(tmp_path / "game.npz", **arrays)
    with pytest.raises(ValueError, match=f"game.npz: .*{message}"):
        br.load(tmp_path / "game.npz")


def test_a_damaged_file_is_refused_or_read_unchanged(tmp_path):
    path, game = tmp_path / "game.npz", br.games.big_match()
    br.save(game, path)
    whole = path.read_bytes()
    cut = [whole[:length] for length in range(0, len(whole), 97)]
    flipped = [whole[:i] + bytes([whole[i] ^ 0x55]) + whole[i + 1 :] for i in range(len(whole))]
    for damaged in cut + flipped:
        path.write_bytes(damaged)
        try:
            loaded = br.load(path)
        except ValueError:
            continue
        assert_close(loaded, game, 0)
        assert loaded.names == game.names


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "game.npz"
    br.save(br.games.big_match(), path)

    def fill_disk(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez_compressed", fill_disk)
    with pytest.raises(OSError, match=r"No space.*game\.npz"):
        br.save(random(), path)
    assert br.load(path).num_states == 3
    assert list(tmp_path.iterdir()) == [path]
