"""Follow the user's Python code through one run, an instruction at a time, as a debugger would.

The aim is to notice code that would act otherwise on a longer string, or in a later call.

*Numbers.* Take `if length > 5000`. Just before Python loads `length`, we put a `Watched` into the
variable. That is an equal int, which the run's `Watch` *lends*, and which reports the comparison.
Just after the load, the variable gets its plain int back. A lent number whose use is accounted for
is `seen`. Any other, as in `math.log(length)`, is *scrambled*: it must be the same at every length.
Floats and strings cannot be lent, so they are scrambled as they are loaded.

*Names.* Each global and attribute that the code loads is noted in the run's `Surroundings`, which
no call may change.

What could hide a bound on the length from both, such as `symbols[:1000]` on a list, is refused.
"""

import dis
import gc
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from types import CodeType, FrameType
from typing import Any, NamedTuple

import numpy as np

from dmmkit_torch.trace import sizes
from dmmkit_torch.trace.sizes import Counted, Place, Watch, Watched, is_users
from dmmkit_torch.trace.surroundings import Surroundings

_HARMLESS_BUILTINS = {
    "abs", "all", "any", "bool", "callable", "dict", "divmod", "enumerate", "float", "hasattr",
    "int", "isinstance", "iter", "list", "next", "pow", "print", "repr", "reversed",
    "round", "set", "setattr", "sorted", "str", "super", "tuple", "type",
}  # fmt: skip
"""Builtins that read nothing but their arguments, and make no size of their own."""
_KEPT = Place("a number that it keeps in an attribute or a container", offset=0)
_SHORT_SLICE = 5
"""A list may be sliced at a literal bound up to this, since the traced strings are longer."""


class _Subscript(NamedTuple):
    """An `x[index]` that is about to run. We cannot see Python's stack, and so do not know `x`.

    But a tensor reports its subscripts to the watch. If their count stays, `x` was no tensor.
    """

    place: Place
    tensor_subscripts: int  # That count, beforehand.
    lent_index: Watched | None  # The number that the instruction before it lent, if any.
    is_far_slice: bool  # Whether it is a slice whose bounds are not all short literals.


class Follower:
    """Follows one run. `refuse` is told each reason that the run cannot stand for others."""

    def __init__(self, watch: Watch, refuse: Callable[[str], None]) -> None:
        self.watch, self.surroundings, self._refuse = watch, Surroundings(), refuse
        self.indices: list[tuple[int, Place]] = []
        """Each number that indexed something other than a tensor, and where."""
        self._builtins = self._reporting_builtins()
        self._shadowed: list[tuple[dict[str, object], str]] = []
        """Each module's globals and name at which we put one of those, to be removed later."""

    @contextmanager
    def following(self) -> Iterator[None]:
        """Follow the user's code that runs within this context."""
        # Python 3.12 reports opcodes only if some frame has asked for them before `settrace`.
        sys._getframe().f_trace_opcodes = True
        debugger, token = sys.gettrace(), sizes.current.set(self.watch)
        # The garbage collector's callbacks and finalizers would be taken for the module's code.
        was_collecting = gc.isenabled()
        gc.disable()
        sys.settrace(self._entered)
        try:
            yield
        finally:
            sys.settrace(debugger)
            if was_collecting:
                gc.enable()
            sizes.current.reset(token)
            for names, name in self._shadowed:
                del names[name]
        self.watch.finish()  # What follows can be known only once the run is over.
        self.surroundings.examine()
        self.watch.scrambled(self.surroundings.kept_values(), _KEPT)
        # We cannot see which list an index went into, so it may be the largest that the code has.
        largest = self.surroundings.largest_table
        for index, place in self.indices:
            self.watch.compared(index, largest, reads_table=True, place=place)

    def refuse(self, doing: str, place: Place | None = None) -> None:
        where = (place or Place.running()).description
        self._refuse(f"{where} {doing}, which may act otherwise in another call.")

    def _entered(self, frame: FrameType, *_: object) -> Any:
        """Python calls this at each call. It returns the new frame's trace function, or None."""
        if not is_users(frame):
            if frame.f_globals.get("__name__") == "logging":
                for number in self.watch.in_expression:  # It goes only into the message.
                    self.watch.seen(number)
            return None
        frame.f_trace = _FrameFollower(self)  # Python 3.13 wants this before it reports opcodes.
        frame.f_trace_opcodes, frame.f_trace_lines = True, False
        for name in self._builtins.keys() - frame.f_globals.keys():  # A global hides a builtin.
            frame.f_globals[name] = self._builtins[name]
            self._shadowed.append((frame.f_globals, name))
        is_called_by_user = frame.f_back is not None and is_users(frame.f_back)
        if not is_called_by_user and not _is_generator(frame):
            given = frame.f_locals.values()  # A whole number among them is lent when it is read.
            self.surroundings.arguments += (each for each in given if not isinstance(each, int))
        return frame.f_trace

    def _reporting_builtins(self) -> dict[str, Callable[..., object]]:
        """Stand-ins for the builtins that make sizes, end loops, or read an attribute by name."""
        watch = self.watch

        def counted(loops: tuple[Any, ...]) -> list[Any]:
            """A `Counted` reports how near a loop came to its end, which `zip` would hide."""
            return [
                Counted(tuple(each), watch, part) if hasattr(each, "__len__") else each
                for part, each in enumerate(loops)
            ]

        def counted_range(*bounds: int) -> Counted:
            numbers = range(*bounds)
            for bound in bounds:
                watch.seen(bound)
            # A longer string may be the first to give the loop one turn, or a second one.
            watch.compared(numbers.start, numbers.stop)
            watch.compared(numbers.start + numbers.step, numbers.stop)
            return Counted(numbers, watch)

        def noting_getattr(owner: object, name: str, *default: object) -> object:
            self.surroundings.loads_attribute(name)
            return getattr(owner, name, *default)

        return {
            **{each.__name__: partial(watch.lending, each) for each in (len, sum, min, max)},
            "zip": lambda *each, **options: zip(*counted(each), **options),  # noqa: B905
            "map": lambda function, *each: map(function, *counted(each)),
            "range": counted_range,
            "getattr": noting_getattr,
        }


class _FrameFollower:
    """The trace function of one frame. Python calls it before each instruction."""

    def __init__(self, run: Follower) -> None:
        self.run, self.watch = run, run.watch
        self._has_stepped = False
        self._lent: list[Watched] = []
        """What the last instruction was to load from variables."""
        self._loaded_unlent = ""
        """A variable that it stored and loaded at once, so that nothing could be lent for it."""
        self._subscript: _Subscript | None = None
        """The last instruction, if it was a subscript."""

    def __call__(self, frame: FrameType, event: str, argument: Any) -> "_FrameFollower":
        # Python writes our changes to `variables` back into the frame. Before 3.13, reading
        # `f_locals` a second time would undo them.
        variables, just_lent = frame.f_locals, self.watch.latest
        self._finish_instruction(variables)
        if event == "opcode":
            self._has_stepped = True
            self._begin_instruction(frame, variables, just_lent)
        elif event == "return":
            containers = (each for each in variables.values() if isinstance(each, list | dict))
            self.run.surroundings.containers += containers
            if not self._has_stepped and not _is_generator(frame):
                self.run.refuse("ran without reporting its instructions")
        elif event == "exception" and argument[0] not in (StopIteration, GeneratorExit):
            self.run.refuse("catches an exception")
        return self

    def _begin_instruction(
        self, frame: FrameType, variables: dict[str, Any], just_lent: Watched | None
    ) -> None:
        instruction, is_far_slice = _instructions(frame.f_code)[frame.f_lasti]
        operation = instruction.opname
        if operation.startswith(("POP", "STORE", "JUMP", "RETURN", "YIELD")):
            self.watch.in_expression.clear()  # These end an expression.
        if "LOAD_FAST" in operation or operation == "LOAD_DEREF":  # A local, or one of a closure.
            self._lend(variables, self._loaded_variables(frame.f_code, instruction))
        elif _is_subscript(instruction):
            count = self.watch.subscripts
            self._subscript = _Subscript(Place.running(), count, just_lent, is_far_slice)
        else:
            self._note_names(frame, operation, name=instruction.argval)

    def _finish_instruction(self, variables: dict[str, Any]) -> None:
        """Account for what the last instruction did, and make all variables plain again."""
        if self._loaded_unlent and isinstance(value := variables[self._loaded_unlent], int | float):
            self.watch.scrambled(repr(value))
        for name, value in list(variables.items()):
            if type(value) is Watched:
                variables[name] = int.__int__(value)  # This passes by the methods that report.
                if not any(value is each for each in self._lent):
                    self.watch.seen(value)  # It was stored, and will be lent again when it is read.
        if self._subscript:
            self._judge(self._subscript)
        self._lent, self._loaded_unlent, self._subscript, self.watch.latest = [], "", None, None

    def _judge(self, subscript: _Subscript) -> None:
        """Refuse a far slice of anything but a tensor, and note an index that no tensor saw."""
        is_of_tensor = self.watch.subscripts != subscript.tensor_subscripts
        if subscript.is_far_slice and not is_of_tensor:
            self.run.refuse("slices a Python sequence", subscript.place)
        elif subscript.lent_index is not None:
            was_unseen = self.watch.seen(subscript.lent_index)
            if was_unseen:
                self.run.indices.append((subscript.lent_index, subscript.place))

    def _loaded_variables(self, code: CodeType, instruction: dis.Instruction) -> list[str]:
        """The variables whose values it loads. From Python 3.13 on, it may name two."""
        names, operation = np.atleast_1d(instruction.argval).tolist(), instruction.opname
        if operation == "LOAD_DEREF":
            return names
        if operation == "STORE_FAST_LOAD_FAST":
            stored = names.pop(0)
            if names == [stored]:
                self._loaded_unlent = names.pop()
        if operation.endswith("CLEAR"):  # This only saves a variable from a comprehension.
            return []
        cells = code.co_cellvars + code.co_freevars  # It loads those only to put them in a closure.
        return [name for name in names if name not in cells]

    def _lend(self, variables: dict[str, Any], names: list[str]) -> None:
        for name in names:
            if type(value := variables.get(name)) is int:
                variables[name] = self.watch.lent(value)
                self._lent.append(variables[name])
            elif isinstance(value, float | str | np.number):
                self.watch.scrambled(repr(value))

    def _note_names(self, frame: FrameType, operation: str, name: Any) -> None:
        """Note each attribute, module or global that the code uses, or refuse its use."""
        surroundings = self.run.surroundings
        if operation in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"):
            surroundings.loads_attribute(name)
        elif operation == "STORE_ATTR":
            surroundings.stored.add(name)
        elif operation == "IMPORT_NAME":
            surroundings.variables[id(sys.modules), name] = sys.modules
        elif operation == "LOAD_GLOBAL" and name in frame.f_globals:
            surroundings.variables[id(frame.f_globals), name] = frame.f_globals
        elif operation == "LOAD_GLOBAL" and name not in _HARMLESS_BUILTINS:  # Such as `open`.
            self.run.refuse(f"uses {name}")
        elif operation == "STORE_DEREF" and name in frame.f_code.co_freevars:
            self.run.refuse(f"changes the nonlocal {name}")


def _is_generator(frame: FrameType) -> bool:
    return bool(frame.f_code.co_flags & inspect.CO_GENERATOR)


def _is_subscript(instruction: dis.Instruction) -> bool:
    if instruction.opname == "BINARY_OP":  # From Python 3.14 on, a subscript is one of these.
        return instruction.argrepr == "[]"
    return instruction.opname.endswith(("_SUBSCR", "BINARY_SLICE", "STORE_SLICE"))


@lru_cache(maxsize=1024)
def _instructions(code: CodeType) -> dict[int, tuple[dis.Instruction, bool]]:
    """By offset, each instruction and whether it is a far slice.

    `EXTENDED_ARG` is a prefix that widens the next instruction's argument. Python may report the
    prefix's offset and not that instruction's own, so both offsets stand for the instruction.
    """
    found: dict[int, tuple[dis.Instruction, bool]] = {}
    offsets, earlier = [], list[dis.Instruction]()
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
    """The bounds of a subscript's slice, if it has one. Each is a literal, or else an instruction.

    In `x[1:5]`, the instructions just before the subscript load the bounds. If a bound is computed,
    one of those loads no literal, which is all that the caller needs to know.
    """
    last = earlier[-1]
    if isinstance(last.argval, slice):  # From Python 3.14 on, a slice of literals is one constant.
        return [last.argval.start, last.argval.stop, last.argval.step]
    if last.opname == "BUILD_SLICE":  # Its argument is the number of bounds, 2 or 3.
        loads = earlier[-1 - last.argval : -1]
    elif subscript.opname.endswith("SLICE"):  # From 3.12 on, this takes two bounds by itself.
        loads = earlier[-2:]
    else:
        return []
    literals = "LOAD_CONST", "LOAD_SMALL_INT"
    return [each.argval if each.opname in literals else each for each in loads]
