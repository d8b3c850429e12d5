"""Games in files."""

import os
import uuid
from pathlib import Path
from typing import Any

from jaxbr.game import Game
from jaxbr.io import npz

__all__ = ["load", "save"]


def load(path: str | os.PathLike[str], *, discount: Any = None, dtype: Any = None) -> Game:
    """The game or batch in a `.npz` file. `discount` and `dtype`, if given, replace the file's."""
    path = _supported(path)
    try:
        return npz.read(path, discount, dtype)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def save(game: Game, path: str | os.PathLike[str]) -> None:
    """Write a game or batch to a `.npz` file. If that fails, an existing file is left whole."""
    path = _supported(path).resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            npz.write(game, file)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def _supported(path: str | os.PathLike[str]) -> Path:
    path = Path(path).expanduser()
    if path.suffix.lower() != ".npz":
        raise ValueError(f"{path}: a game file's name must end in .npz")
    return path
