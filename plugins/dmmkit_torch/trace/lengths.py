"""Notice when a module's code will act otherwise on a longer string than on those that are traced.

A trace of 7 symbols never enters `if length > 5000`. But it makes that comparison, and the two
sides are closer than they were at 6 symbols. So we record the comparisons of two runs, and look for
one whose sides approach each other.

To see Python's own comparisons, a trace function replaces the integers in the user's local
variables with a subclass of int, which tensors also give as their sizes. Library code is left
alone. Arithmetic that this cannot see is left to the tests on long strings.
"""

import sys
import sysconfig
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any, NamedTuple

_LIBRARIES = {"torch", "numpy", "einops", "dmmkit", "dmmkit_torch"}
_STANDARD_FILES = sysconfig.get_path("stdlib"), "<frozen"
"""How the standard library's file names begin. A user's module may have one of its names."""
_watch: ContextVar["Watch | None"] = ContextVar("watch", default=None)


def _is_users(frame: FrameType) -> bool:
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    if package in sys.stdlib_module_names:
        return not frame.f_code.co_filename.startswith(_STANDARD_FILES)
    return package not in _LIBRARIES


class _Place(NamedTuple):
    """An instruction in the user's code."""

    description: str
    offset: int


class _Comparison(NamedTuple):
    """The comparisons at one place whose left side is the larger (sign 1) or the smaller (-1)."""

    place: _Place
    reads_table: bool
    sign: int
    operand: tuple[str, float] | None
    """If given, only those with this number on this side."""


class Watch:
    """What one run did with whole numbers, at each place in the user's code."""

    def __init__(self) -> None:
        self.gaps: dict[_Comparison, float] = {}
        """The least gap between the two sides of each kind of comparison."""
        self.operands: dict[_Place, set[float]] = defaultdict(set)
        """The numbers that went into operations such as %, after which a gap would tell nothing."""

    def _place(self) -> _Place:
        frame = sys._getframe()
        while frame.f_back and not _is_users(frame):
            frame = frame.f_back
        return _Place(f"line {frame.f_lineno} of {frame.f_code.co_qualname}", frame.f_lasti)

    def compared(self, left: float, right: float, reads_table: bool = False) -> None:
        """Record a comparison, or with `reads_table`, an index into constants and their number."""
        place, gap = self._place(), float(left) - float(right)
        # One place may serve several bounds, and a near one must not hide a far one.
        for operand in (None, ("left", float(left)), ("right", float(right))):
            for sign in (1, -1):
                if sign * gap >= 0:
                    key = _Comparison(place, reads_table, sign, operand)
                    self.gaps[key] = min(abs(gap), self.gaps.get(key, abs(gap)))

    def scrambled(self, number: float) -> None:
        """Record a number that must not change with the length, since it cannot be followed."""
        self.operands[self._place()].add(float(number))

    def turning_place(self, longer: "Watch", room: float) -> str | None:
        """Where the code depends on the length, given the run on a string of one symbol more.

        The module reads at most `room` further symbols, so a comparison may turn after that.
        """
        for place, numbers in longer.operands.items():
            if numbers != self.operands[place]:
                return place.description
        for comparison, gap in longer.gaps.items():
            closing = self.gaps.get(comparison, 0) - gap
            # A table's later rows may hold anything, even if its end is where the input must end.
            if closing > 0 and (comparison.reads_table or gap < room * closing):
                return comparison.place.description
        return None

    @contextmanager
    def watching(self) -> Iterator[None]:
        shadowed: list[dict[str, object]] = []

        def follow(frame: FrameType, event: str, _: object) -> Any:
            if event == "call":
                if not _is_users(frame):
                    return None
                frame.f_trace_opcodes = True
                if "len" not in frame.f_globals:  # The builtin gives a plain int.
                    frame.f_globals["len"] = lambda sized: Watched(len(sized))
                    shadowed.append(frame.f_globals)
            variables = frame.f_locals
            for name in frame.f_code.co_varnames + frame.f_code.co_cellvars:
                if type(variables.get(name)) is int:
                    variables[name] = Watched(variables[name])
            return follow

        # Python 3.12 reports opcodes only if some frame has asked for them before `settrace`.
        sys._getframe().f_trace_opcodes = True
        debugger, token = sys.gettrace(), _watch.set(self)
        sys.settrace(follow)
        try:
            yield
        finally:
            sys.settrace(debugger)
            _watch.reset(token)
            for names in shadowed:
                del names["len"]


class Watched(int):
    """An int that tells the current `Watch` what the user's code does with it."""


def _method(name: str, kind: str) -> Callable[..., object]:
    """The method of int with this name, made to report its operands."""

    def method(self: Watched, *others: Any) -> object:
        result, watch = getattr(int, name)(self, *others), _watch.get()
        other = others[0] if others else 0
        if watch and isinstance(other, int | float) and _is_users(sys._getframe(1)):
            if kind == "comparison":
                watch.compared(self, other)
            elif kind == "scrambling" or isinstance(other, float):
                watch.scrambled(self)
        return Watched(result) if kind == "steady" and type(result) is int else result

    return method


# After a steady operation, the gap to a bound still closes steadily as the length grows.
_METHODS = {
    "comparison": "lt le gt ge eq ne bool",
    "steady": "add radd sub rsub mul rmul neg",
    "scrambling": "mod rmod floordiv rfloordiv truediv rtruediv divmod pow rpow and rand or xor "
    "rshift lshift rlshift abs hash int float",
}
for _kind, _names in _METHODS.items():
    for _name in _names.split():
        setattr(Watched, f"__{_name}__", _method(f"__{_name}__", _kind))
