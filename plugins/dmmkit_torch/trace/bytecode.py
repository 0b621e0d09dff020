"""Follow the user's Python code through one run, an instruction at a time, as a debugger would.

Each whole number that the code loads from a variable is replaced by one that the run's `Watch` has
lent, and so reports its use. Each name that it loads is noted in the run's `Surroundings`. Some
things could hide a bound on the length from both, such as slicing a list, and are refused.
"""

import dis
import inspect
import sys
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager
from functools import lru_cache, partial
from types import CodeType, FrameType
from typing import Any

import numpy as np

from dmmkit_torch.trace import sizes
from dmmkit_torch.trace.sizes import Counted, Place, Watch, Watched, is_users
from dmmkit_torch.trace.surroundings import Surroundings

_HARMLESS_BUILTINS = {
    "abs", "all", "any", "bool", "callable", "dict", "divmod", "enumerate", "float", "hasattr",
    "int", "isinstance", "iter", "list", "max", "min", "next", "pow", "print", "repr", "reversed",
    "round", "set", "setattr", "sorted", "str", "super", "tuple", "type",
}  # fmt: skip
"""Builtins that read nothing but their arguments, and make no size of their own."""
_SHORT_SLICE = 5
"""A list may be sliced at a literal bound up to this, since the traced strings are longer."""


class Follower:
    """Follows one run. `refuse` is told each reason that the run cannot stand for others."""

    def __init__(self, watch: Watch, refuse: Callable[[str], None]) -> None:
        self.watch, self.surroundings, self._refuse = watch, Surroundings(), refuse
        self.indices: list[tuple[int, Place]] = []
        """Each number that indexed something other than a tensor, and where."""
        self._builtins = self._reporting_builtins()
        self._shadowed: list[tuple[dict[str, object], str]] = []

    @contextmanager
    def following(self) -> Iterator[None]:
        # Python 3.12 reports opcodes only if some frame has asked for them before `settrace`.
        sys._getframe().f_trace_opcodes = True
        debugger, token = sys.gettrace(), sizes.current.set(self.watch)
        sys.settrace(self._entered)
        try:
            yield
        finally:
            sys.settrace(debugger)
            sizes.current.reset(token)
            for names, name in self._shadowed:
                del names[name]
        self.watch.finish()
        self.surroundings.examine()
        # We cannot see which list an index went into, so it may be the largest that the code has.
        for index, place in self.indices:
            self.watch.compared(index, self.surroundings.largest_table, True, place)

    def refuse(self, doing: str, place: Place | None = None) -> None:
        where = (place or Place.running()).description
        self._refuse(f"{where} {doing}, which may act otherwise in another call.")

    def _entered(self, frame: FrameType, *_: object) -> Callable[..., object] | None:
        if not is_users(frame):
            return None
        frame.f_trace_opcodes, frame.f_trace_lines = True, False
        for name in self._builtins.keys() - frame.f_globals.keys():
            frame.f_globals[name] = self._builtins[name]
            self._shadowed.append((frame.f_globals, name))
        is_generator = frame.f_code.co_flags & inspect.CO_GENERATOR
        if not is_generator and not (frame.f_back and is_users(frame.f_back)):
            self.surroundings.arguments += frame.f_locals.values()
        return _FrameFollower(self)

    def _reporting_builtins(self) -> dict[str, Callable[..., object]]:
        """Stand-ins for the builtins that make sizes, end loops, or read an attribute by name."""
        watch = self.watch

        def lending(builtin: Callable[..., Any], *args: object, **options: object) -> object:
            result = builtin(*args, **options)
            return watch.lent(result) if type(result) in (int, Watched) else result

        def counted(items: Any) -> object:
            return Counted(tuple(items), watch) if isinstance(items, Sized) else items

        def counted_range(*bounds: int) -> Counted:
            numbers = range(*bounds)
            for bound in bounds:
                watch.seen(bound)
            watch.compared(numbers.start, numbers.stop)
            watch.compared(numbers.start + numbers.step, numbers.stop)
            return Counted(numbers, watch)

        def noting_getattr(owner: object, name: str, *default: object) -> object:
            self.surroundings.loads_attribute(name)
            return getattr(owner, name, *default)

        return {
            "len": partial(lending, len),
            "sum": partial(lending, sum),
            "zip": lambda *each, **options: zip(*map(counted, each), **options),  # noqa: B905
            "map": lambda function, *each: map(function, *map(counted, each)),
            "range": counted_range,
            "getattr": noting_getattr,
        }


class _FrameFollower:
    """The trace function of one frame. Python calls it before each instruction."""

    def __init__(self, run: Follower) -> None:
        self.run, self.watch = run, run.watch
        self._lent: list[Watched] = []
        """What the last instruction was to load from variables."""
        self._subscript: tuple[Place, int, Watched | None, bool] | None = None
        """If it was a subscript: where, `Watch.subscripts`, the index, and if it is a far slice."""

    def __call__(self, frame: FrameType, event: str, argument: Any) -> "_FrameFollower":
        variables, index = frame.f_locals, self.watch.latest
        self._finish_instruction(variables)
        if event == "exception" and argument[0] not in (StopIteration, GeneratorExit):
            self.run.refuse("catches an exception")
        elif event == "opcode":
            instruction, is_far_slice = _instructions(frame.f_code)[frame.f_lasti]
            operation = instruction.opname
            if "LOAD_FAST" in operation or operation == "LOAD_DEREF":
                self._lend(variables, np.atleast_1d(instruction.argval).tolist())
            elif _is_subscript(instruction):
                self._subscript = Place.running(), self.watch.subscripts, index, is_far_slice
            else:
                self._note_names(frame, operation, instruction.argval)
        return self

    def _finish_instruction(self, variables: dict[str, Any]) -> None:
        """Make all variables plain again, and judge a subscript that was not a tensor's."""
        for name, value in list(variables.items()):
            if type(value) is Watched:
                variables[name] = int.__int__(value)
                if not any(value is each for each in self._lent):
                    self.watch.seen(value)  # It was stored, and will be lent again when it is read.
        if self._subscript:
            place, count, index, is_far_slice = self._subscript
            if is_far_slice and count == self.watch.subscripts:
                self.run.refuse("slices a Python sequence", place)
            elif index is not None and self.watch.seen(index):
                self.run.indices.append((index, place))
        self._lent, self._subscript, self.watch.latest = [], None, None

    def _lend(self, variables: dict[str, Any], names: list[str]) -> None:
        for name in names:
            if type(value := variables.get(name)) is int:
                variables[name] = self.watch.lent(value)
                self._lent.append(variables[name])
            elif isinstance(value, float | str | np.number):
                self.watch.scrambled(repr(value))

    def _note_names(self, frame: FrameType, operation: str, name: Any) -> None:
        surroundings = self.run.surroundings
        if operation in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"):
            surroundings.loads_attribute(name)
        elif operation == "STORE_ATTR":
            surroundings.stored.add(name)
        elif operation == "IMPORT_NAME":
            surroundings.variables[id(sys.modules), name] = sys.modules
        elif operation == "LOAD_GLOBAL" and name in frame.f_globals:
            surroundings.variables[id(frame.f_globals), name] = frame.f_globals
        elif operation == "LOAD_GLOBAL" and name not in _HARMLESS_BUILTINS:
            self.run.refuse(f"uses {name}")
        elif operation == "STORE_DEREF" and name in frame.f_code.co_freevars:
            self.run.refuse(f"changes the nonlocal {name}")


def _is_subscript(instruction: dis.Instruction) -> bool:
    names = "BINARY_SUBSCR", "STORE_SUBSCR", "DELETE_SUBSCR", "BINARY_SLICE", "STORE_SLICE"
    # From Python 3.14 on, a subscript is one of the binary operators.
    return instruction.opname in names or (instruction.opname, instruction.argrepr) == (
        "BINARY_OP", "[]",
    )  # fmt: skip


@lru_cache(maxsize=1024)
def _instructions(code: CodeType) -> dict[int, tuple[dis.Instruction, bool]]:
    """By offset, each instruction, and whether it is a *far slice*: one whose bounds are not all
    short literals. A prefix that only extends an argument stands for its instruction."""
    found, offsets, earlier = {}, [], list[dis.Instruction]()
    for instruction in dis.get_instructions(code):
        offsets.append(instruction.offset)
        if instruction.opname != "EXTENDED_ARG":
            is_far = _is_subscript(instruction) and not all(
                each is None or (type(each) is int and abs(each) <= _SHORT_SLICE)
                for each in _slice_bounds(instruction, earlier)
            )
            found |= dict.fromkeys(offsets, (instruction, is_far))
            offsets = []
            earlier.append(instruction)
    return found


def _slice_bounds(subscript: dis.Instruction, earlier: list[dis.Instruction]) -> list[object]:
    """The bounds of a subscript's slice, if it has one: a literal, or else the last instruction."""
    last = earlier[-1]
    if isinstance(last.argval, slice):
        return [last.argval.start, last.argval.stop, last.argval.step]
    if last.opname == "BUILD_SLICE":
        loads = earlier[-1 - last.argval : -1]
    else:
        loads = earlier[-2:] if subscript.opname.endswith("SLICE") else []
    literals = "LOAD_CONST", "LOAD_SMALL_INT"
    return [each.argval if each.opname in literals else each for each in loads]
