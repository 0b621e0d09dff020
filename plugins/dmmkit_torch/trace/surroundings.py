"""What a module's Python code reads besides its tensors: attributes, globals, and what those hold.

A trace stands for every call only if all of that is the same in each. So we walk from the code's
arguments and globals, through containers and through the attributes whose names it loaded. A call
must leave what we find unchanged, so a counter of calls is refused. Nothing may have hidden state,
as a random generator, an iterator or the clock has. Tensors are checked by `recorder.py` instead.
`LIBRARIES` are the trusted packages, such as torch. A `Watched` is an int that the trace has put in
place of the code's own, and whose uses it checks separately.
"""

import gc
import sys
import types
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from torch import Generator, Tensor, nn

from dmmkit import LearnerError
from dmmkit_torch.trace.sizes import LIBRARIES, Watched, is_standard

_PURE_PACKAGES = {
    "abc", "argparse", "collections", "_collections", "contextlib", "enum", "functools", "logging",
    "math", "operator", "types", "typing", "warnings",
}  # fmt: skip
"""The parts of Python's library whose results depend only on their arguments."""
_PLAIN = type(None), type(...), int, float, str, bytes
_COLLECTIONS = list, tuple, set, frozenset, nn.ModuleList, nn.Sequential, nn.ParameterList
_HARMLESS_BASES = {object, type, bool, dict, types.MemberDescriptorType, *_PLAIN, *_COLLECTIONS}
"""The builtin classes that hold nothing but what the walk sees."""
_STATEFUL = {Generator, deque}
"""The exceptions in trusted packages. A deque of bounded length forgets without a comparison."""
_HOLDERS = (
    types.MethodType, types.BuiltinFunctionType, types.CellType, partial, staticmethod, classmethod,
    property,
)  # fmt: skip
"""Kinds of object that hold others, but under no name that the code would load."""


class Surroundings:
    """What the user's code read in one run. The `Follower` of its bytecode fills this in."""

    def __init__(self) -> None:
        self.arguments: list[object] = []
        """What library code passed to it, such as the module itself."""
        self.variables: dict[tuple[int, str], Mapping[str, object]] = {}
        """For each global, by its namespace's identity and its name, that namespace."""
        self.stored: set[str] = set()
        """The attributes that it has assigned. What it then reads from them is its own work."""
        self.containers: list[object] = []
        """The lists and dicts in its local variables."""
        self.largest_table = 0
        """The length of the longest collection among it all, into which any index may have gone."""
        self._loaded: set[str] = set()
        self._inputs: set[str] = set()
        """The attributes that it loaded before it had assigned them."""
        self._values: list[object] = []

    def loads_attribute(self, name: str) -> None:
        self._loaded.add(name)
        if name not in self.stored:
            self._inputs.add(name)

    def examine(self) -> None:
        """Note the values as they are now, or raise a `LearnerError` if one may have a state."""
        found = list(self._walk([], self._inputs))
        for value in found:
            if not _is_stateless(value):
                name = getattr(value, "__name__", type(value).__name__)
                raise LearnerError(f"it uses {name}, which may change from call to call.")
        lengths = [len(each) for each in found if isinstance(each, _COLLECTIONS)]
        lengths += [each.size for each in found if isinstance(each, np.ndarray)]
        self.largest_table = max(lengths, default=0)
        self._values = _plain_values(found)

    def has_changed(self) -> bool:
        """Whether a later call has changed those values. Tensors are left to the recorder."""
        return self._values != _plain_values(self._walk([], self._inputs))

    def kept_values(self) -> frozenset[object]:
        """The plain values, with those that it stored. They must not vary with the length."""
        found = self._walk(self.containers, self._loaded)
        return frozenset(_plain_values(each for each in found if type(each) is not Watched))

    def _walk(self, further: list[object], attributes: set[str]) -> Iterator[object]:
        """Everything but tensors that the code can have reached through these attributes."""
        waiting = [held.get(name) for (_, name), held in self.variables.items()]
        waiting += self.arguments + further
        visited: dict[int, object] = {}
        while waiting:
            if isinstance(value := waiting.pop(), (*_PLAIN, np.ndarray, np.generic)):
                yield value
            elif id(value) not in visited and not isinstance(value, Tensor):
                visited[id(value)] = value
                yield value
                if _is_stateless(value):
                    waiting += self._held_by(value, attributes)

    def _held_by(self, value: Any, attributes: set[str]) -> list[object]:
        if isinstance(value, _HOLDERS):
            return gc.get_referents(value)
        if isinstance(value, ModuleType | FunctionType | type) and _package(value) == "torch":
            return []
        held: list[object] = []
        if isinstance(value, dict | nn.ModuleDict):
            held += [*value.keys(), *value.values()]
        elif isinstance(value, _COLLECTIONS):
            held += value
        elif isinstance(value, FunctionType) and _package(value) not in LIBRARIES | _PURE_PACKAGES:
            held += [value.__defaults__, value.__kwdefaults__, value.__closure__]
        elif not isinstance(value, type) and hasattr(type(value), "__slots__"):
            held += gc.get_referents(value)
        namespaces = [] if isinstance(value, type) else [getattr(value, "__dict__", {})]
        if isinstance(value, nn.Module):
            namespaces.append(value._modules)
        kinds = value.__mro__ if isinstance(value, type) else type(value).__mro__
        namespaces += [vars(kind) for kind in kinds if _is_users_module(kind.__module__)]
        for names in namespaces:
            held += [names[name] for name in sorted(attributes & names.keys())]
        return held


def _plain_values(found: Iterable[object]) -> list[object]:
    plain = (each for each in found if isinstance(each, (*_PLAIN, np.ndarray, np.generic)))
    return [each.tobytes() if isinstance(each, np.ndarray) else repr(each) for each in plain]


def _package(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else value.__module__
    return (name or "").partition(".")[0]


def _is_users_module(name: str) -> bool:
    """Whether it is Python source that is in no library, so that we follow it when it runs."""
    package, file = name.partition(".")[0], getattr(sys.modules.get(name), "__file__", None)
    is_compiled = (file or "").endswith((".so", ".pyd"))
    return not (package in LIBRARIES or is_standard(package, file) or is_compiled)


def _is_stateless(value: Any) -> bool:
    """Whether it comes only from the user's code, the trusted libraries and the pure packages."""
    if isinstance(value, _HOLDERS):
        return True
    if isinstance(value, ModuleType):
        origins = [value.__name__]
    elif isinstance(value, FunctionType):
        origins = [value.__module__ or ""]
    else:
        bases = (value if isinstance(value, type) else type(value)).__mro__
        if not _STATEFUL.isdisjoint(bases):
            return False
        origins = [each.__module__ for each in bases if each not in _HARMLESS_BASES]
    return all(
        not origin.startswith("numpy.random")
        and (origin.partition(".")[0] in LIBRARIES | _PURE_PACKAGES or _is_users_module(origin))
        for origin in origins
    )
