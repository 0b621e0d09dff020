"""Notice when a module's code will act otherwise on a longer string than on those that are traced.

A trace of 7 symbols never enters `if length > 5000`. But it makes that comparison, and the two
sides are closer than they were at 6 symbols. So we record the comparisons of two runs, and look for
one whose sides approach each other.

To see Python's own comparisons, a trace function replaces the integers in the user's local
variables with a subclass of int, which tensors also give as their sizes. Library code is left
alone. Arithmetic that this cannot see is left to the tests on long strings.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any

_LIBRARIES = {"torch", "numpy", "einops", "dmmkit", "dmmkit_torch", *sys.stdlib_module_names}
_watch: ContextVar["Watch | None"] = ContextVar("watch", default=None)


def _is_users(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES


class Watch:
    """What one run did with whole numbers, at each place in the user's code."""

    def __init__(self) -> None:
        self.gaps: dict[tuple[Hashable, ...], float] = {}
        """The least gap between the sides of a comparison, by place, kind, sign and operand."""
        self.operands: dict[Hashable, set[float]] = defaultdict(set)
        """The numbers that went into operations such as %, after which a gap would tell nothing."""

    def _place(self) -> tuple[str, int]:
        frame = sys._getframe()
        while frame.f_back and not _is_users(frame):
            frame = frame.f_back
        return f"line {frame.f_lineno} of {frame.f_code.co_qualname}", frame.f_lasti

    def compared(self, left: float, right: float, reads_table: bool = False) -> None:
        """Record a comparison, or with `reads_table`, an index into constants and their number."""
        place, gap = self._place(), float(left) - float(right)
        # One place may serve several bounds, and a near one must not hide a far one.
        for operand in (None, ("left", float(left)), ("right", float(right))):
            for sign in (1, -1):
                if sign * gap >= 0:
                    key = place, reads_table, sign, operand
                    self.gaps[key] = min(abs(gap), self.gaps.get(key, abs(gap)))

    def scrambled(self, number: float) -> None:
        self.operands[self._place()].add(float(number))

    def turning_place(self, longer: "Watch", room: float) -> str | None:
        """Where the code depends on the length, given the run on a string of one symbol more.

        The module reads at most `room` further symbols, so a comparison may turn after that.
        """
        for place, numbers in longer.operands.items():
            if numbers != self.operands[place]:
                return place[0]  # type: ignore[index]
        for key, gap in longer.gaps.items():
            place, reads_table, *_ = key
            if (closing := self.gaps.get(key, 0) - gap) > 0 and (
                reads_table or gap < room * closing
            ):
                return place[0]  # type: ignore[index]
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


_METHODS = {
    "comparison": "lt le gt ge eq ne bool",
    "steady": "add radd sub rsub mul rmul neg",
    "scrambling": "mod rmod floordiv rfloordiv truediv rtruediv divmod pow rpow and rand or xor "
    "rshift lshift rlshift abs hash int float",
}
for _kind, _names in _METHODS.items():
    for _name in _names.split():
        setattr(Watched, f"__{_name}__", _method(f"__{_name}__", _kind))
