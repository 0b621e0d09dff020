"""Notice when a module's code will act otherwise on a longer string, or on a larger batch.

A trace of 7 symbols never enters `if length > 5000`. But it makes that comparison, and the two
sides are closer than they were at 6 symbols. So a `Watch` records the comparisons of a run, and we
look for one whose *gap*, the distance between its sides, closes from one run to the next.

The user's code gets its whole numbers as `Watched`, a subclass of int that reports their use. A use
that leaves no gap to follow, such as `length % 100`, *scrambles* the number. So does any use that
is not reported at all, such as `math.log(length)`. A scrambled number must be the same in
both runs.
"""

import math
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextvars import ContextVar
from types import FrameType
from typing import Any, NamedTuple

LIBRARIES = {"torch", "numpy", "einops", "dmmkit", "dmmkit_torch"}
"""Packages whose code is trusted to treat all sizes alike. Any other code is the user's."""
_STANDARD_FILES = sysconfig.get_path("stdlib"), "<frozen"
current: ContextVar["Watch | None"] = ContextVar("watch", default=None)
"""The watch of the run that is being traced."""


def is_standard(package: str, file: str | None) -> bool:
    """Whether this is Python's own library. A user's module may have one of its names."""
    return package in sys.stdlib_module_names and (not file or file.startswith(_STANDARD_FILES))


def is_users(frame: FrameType) -> bool:
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    if package in LIBRARIES or package.startswith("namedtuple_"):  # That is generated code.
        return False
    return not is_standard(package, frame.f_code.co_filename)


class Place(NamedTuple):
    """An instruction in the user's code."""

    description: str
    offset: int  # Its position in the function's bytecode.
    part: int = 0
    """Which of its sequences is meant, if it loops over several."""

    @classmethod
    def running(cls) -> "Place":
        frame = sys._getframe()
        while frame.f_back and not is_users(frame):
            frame = frame.f_back
        return cls(f"line {frame.f_lineno} of {frame.f_code.co_qualname}", frame.f_lasti)


class _Comparison(NamedTuple):
    """The comparisons at one place whose left side is the larger (sign 1) or the smaller (-1)."""

    place: Place
    reads_table: bool
    sign: int
    operand: tuple[str, float] | None
    """If given, only those with this number on this side."""


class Watch:
    """What one run did with whole numbers, at each place in the user's code."""

    def __init__(self) -> None:
        self._gaps: dict[_Comparison, float] = {}
        """The least gap of each kind of comparison."""
        self._scrambled: dict[Place, set[Hashable]] = defaultdict(set)
        self._unreported: dict[int, tuple[Watched, Place]] = {}
        """By identity, the numbers that were lent to the code, and whose use nothing has seen."""
        self.latest: Watched | None = None
        """The number that was lent last. This and the next two serve the tracer of bytecode."""
        self.in_expression: list[Watched] = []
        """Those that were lent since the code last stored, returned or branched on a value."""
        self.subscripts = 0
        """How many subscripts of tensors and of their shapes have been seen."""

    def lent(self, value: int) -> "Watched":
        """A new number for the user's code. It counts as scrambled unless its use is `seen`."""
        self.latest = Watched(value)
        self._unreported[id(self.latest)] = self.latest, Place.running()
        self.in_expression.append(self.latest)
        return self.latest

    def lending(self, builtin: Callable[..., Any], *args: object, **options: object) -> object:
        """Call a builtin such as `len` for the user's code, and lend its result."""
        result = builtin(*args, **options)
        if type(result) not in (int, Watched):
            return result
        self.seen(result)
        return self.lent(result)

    def seen(self, value: object) -> bool:
        """Record that the use of a lent number is accounted for. True if it was not until now."""
        return self._unreported.pop(id(value), None) is not None

    def compared(
        self, left: float, right: float, reads_table: bool = False, place: Place | None = None
    ) -> None:
        """Record a comparison, or with `reads_table`, an index into constants and their number."""
        place, gap = place or Place.running(), float(left) - float(right)
        # One place may serve several bounds, and a near one must not hide a far one.
        for operand in (None, ("left", float(left)), ("right", float(right))):
            for sign in (1, -1):
                if sign * gap >= 0:
                    key = _Comparison(place, reads_table, sign, operand)
                    self._gaps[key] = min(abs(gap), self._gaps.get(key, abs(gap)))

    def scrambled(self, value: Hashable, place: Place | None = None) -> None:
        self._scrambled[place or Place.running()].add(value)

    def finish(self) -> None:
        for number, place in self._unreported.values():
            self._scrambled[place].add(float(number))

    def turning_place(self, larger: "Watch", room: float = math.inf) -> str | None:
        """Describe a place that depends on a size, given the run in which that size is 1 more.

        The size can grow by at most `room` more. A gap that would close only later is harmless.
        """
        for place, values in larger._scrambled.items():
            if values != self._scrambled[place]:
                return place.description
        for comparison, gap in larger._gaps.items():
            closing = self._gaps.get(comparison, 0) - gap
            # A table's later rows may hold anything, even if its end is where the input must end.
            if closing > 0 and (comparison.reads_table or gap < room * closing):
                return comparison.place.description
        return None


def _users_watch() -> Watch | None:
    """The current watch, if the method that asks was called by the user's code, or for it."""
    caller = sys._getframe(2)  # Frame 0 is this function, and frame 1 is that method.
    return current.get() if is_users(caller) or caller.f_code is Watch.lending.__code__ else None


class Watched(int):
    """An int that tells the current `Watch` what the user's code does with it."""


def _reporting(name: str, kind: str) -> Callable[..., object]:
    """The method of int with this name, made to report its operands."""

    def method(self: Watched, *others: Any) -> object:
        result, watch = getattr(int, name)(self, *others), _users_watch()
        other = others[0] if others else 0
        if watch and isinstance(other, int | float | list | tuple):
            watch.seen(self)
            watch.seen(other)
            if kind == "comparison" and isinstance(other, int | float):
                watch.compared(self, other)
            elif kind == "scrambling" or isinstance(other, float):
                watch.scrambled((float(self), repr(other)))
        if kind != "steady" or type(result) is not int:
            return result
        return watch.lent(result) if watch else Watched(result)

    return method


# After a "steady" operation, the gap to a bound still closes steadily as the size grows.
_METHODS = {
    "comparison": "lt le gt ge eq ne bool",
    "steady": "add radd sub rsub mul rmul neg",
    "scrambling": "mod rmod floordiv rfloordiv truediv rtruediv divmod rdivmod pow rpow and rand "
    "or ror xor rxor rshift rrshift lshift rlshift abs hash int float",
}
for _kind, _names in _METHODS.items():
    for _name in _names.split():
        setattr(Watched, f"__{_name}__", _reporting(f"__{_name}__", _kind))


class Shape(tuple[int, ...]):
    """A tensor's shape, which lends each size that the user's code takes from it."""

    def __getitem__(self, index: Any) -> Any:
        taken, watch = super().__getitem__(index), _users_watch()
        if watch:
            watch.subscripts += 1
        if isinstance(index, slice):
            return Shape(taken)
        return watch.lent(taken) if watch else taken

    def __iter__(self) -> Iterator[int]:
        # numpy may be asking for the user. While PyTorch or the recorder runs, nothing is traced.
        watch = current.get() if sys.gettrace() else None
        return map(watch.lent, super().__iter__()) if watch else super().__iter__()

    def numel(self) -> int:
        count, watch = math.prod(self), _users_watch()
        return watch.lent(count) if watch else count


class Counted(Sequence[Any]):
    """What a loop runs over. If the loop stops short of its end, the gap to that end shows."""

    def __init__(self, items: Sequence[Any], watch: Watch, part: int = 0) -> None:
        self._items, self._watch = items, watch
        self._place = Place.running()._replace(part=part)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int):
            self._watch.compared(index, len(self), place=self._place)
        return self._items[index]
