"""The names of states. A large machine stores none: they are made when they are asked for."""

from collections.abc import Sequence
from typing import overload

from dmmkit.errors import MachineError
from dmmkit.support import phrases


class Names(Sequence[str]):
    """The names `q0`, `q1` and so on or, with a `depth`, the binary numbers of that many digits."""

    def __init__(self, count: int, depth: int | None = None) -> None:
        self._count, self.depth = count, depth

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        state = range(self._count)[index]  # A range deals with slices, negatives and bounds.
        if isinstance(state, range):
            return [self[each] for each in state]
        if self.depth is None:
            return f"q{state}"
        return f"{state:0{self.depth}b}" if self.depth else ""

    def index(self, value: str, start: int = 0, stop: int | None = None) -> int:
        # The position is read from the name. The added 0 lets the empty name of depth 0 be read.
        state = int(value[1:]) if self.depth is None else int("0" + value, 2)
        if state not in range(self._count)[start:stop] or self[state] != value:
            raise ValueError(value)
        return state


def position_of(name: str | int, names: Sequence[str]) -> int:
    """The position of a state that is given by name or by position."""
    try:
        return names.index(name) if isinstance(name, str) else range(len(names)).index(name)
    except ValueError:
        shown = phrases.alphabet_text(names)
        raise MachineError(f"There is no state {name!r} among {shown}.") from None


def unused_name(wanted: str, taken: Sequence[str]) -> str:
    """The wanted name, with underscores added until it is none of those that are taken."""
    used = set(taken)
    while wanted in used:
        wanted += "_"
    return wanted
