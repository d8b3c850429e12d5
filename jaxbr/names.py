"""Names of states and actions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

ActionNames = Sequence[str] | Sequence[Sequence[str]]


@dataclass(frozen=True)
class Names:
    """Labels for tables and plots, shared by a batch. Whatever has no name goes by its index.

    `rows` and `columns` are each one list for all states, or one list per state. A state's own
    list may stop short, as when its last actions are illegal.
    """

    states: Sequence[str] | None = None
    rows: ActionNames | None = None
    columns: ActionNames | None = None

    def __post_init__(self) -> None:
        for field, names in vars(self).items():
            if isinstance(names, str):
                raise ValueError(f"names of {field} must be a list, not the one string {names!r}")
            if names is not None:
                object.__setattr__(self, field, tuple(map(_as_text, names)))

    def state(self, state: int) -> str:
        return str(state) if self.states is None else self.states[state]

    def row(self, state: int, action: int) -> str:
        return _action(self.rows, state, action)

    def column(self, state: int, action: int) -> str:
        return _action(self.columns, state, action)

    def check(self, states: int, rows: int, columns: int) -> None:
        """Raise unless these names fit a game of this size."""
        if self.states is not None and (len(self.states) != states or _per_state(self.states)):
            raise ValueError(f"names of states must be a list of {states}, one for each")
        for field, names, count in ("rows", self.rows, rows), ("columns", self.columns, columns):
            if names is None:
                continue
            if _per_state(names):
                fits = len(names) == states and all(
                    isinstance(own, tuple) and len(own) <= count for own in names
                )
            else:
                fits = len(names) == count
            if not fits:
                raise ValueError(
                    f"names of {field} must be a list of {count}, or {states} such lists, "
                    "one per state"
                )


def _as_text(name: object) -> str | tuple[str, ...]:
    several = isinstance(name, Iterable) and not isinstance(name, str)
    return tuple(map(str, name)) if several else str(name)  # type: ignore[call-overload]


def _per_state(names: ActionNames) -> bool:
    return any(isinstance(entry, tuple) for entry in names)


def _action(names: ActionNames | None, state: int, action: int) -> str:
    own = () if names is None else names if isinstance(names[0], str) else names[state]
    return str(own[action] if action < len(own) else action)
