"""What a module's Python code reads besides its tensors: attributes, globals, and what those hold.

A trace stands for every call only if all of that is the same in each. So we walk from the code's
arguments and globals, through containers and through the attributes whose names it loaded. A call
must leave what we find unchanged, which a counter of calls does not. And it must all be of a kind
that has no hidden state, which a random generator, an iterator or the clock is not.
"""

import gc
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sized
from functools import partial
from types import BuiltinFunctionType, CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from torch import Generator, Tensor, nn

from dmmkit import LearnerError
from dmmkit_torch.trace.sizes import LIBRARIES, is_standard

_PURE_PACKAGES = {
    "abc", "argparse", "collections", "contextlib", "enum", "functools", "logging", "math",
    "operator", "types", "typing", "warnings",
}  # fmt: skip
"""The parts of Python's library whose results depend only on their arguments."""
_PLAIN = type(None), type(...), int, float, str, bytes
_COLLECTIONS = list, tuple, set, frozenset, nn.ModuleList, nn.Sequential, nn.ParameterList
_HARMLESS_BASES = {object, type, bool, dict, *_PLAIN, *_COLLECTIONS}
"""The builtin classes that hold nothing but what the walk sees."""
_STATEFUL = Generator, deque
"""The exceptions in trusted packages. A deque of bounded length forgets without a comparison."""
_HOLDERS = MethodType, BuiltinFunctionType, CellType, partial, staticmethod, classmethod, property
"""Kinds of object that hold others, but under no name that the code would load."""


class Surroundings:
    """What the user's code read in one run."""

    def __init__(self) -> None:
        self.arguments: list[object] = []
        """What library code passed to it, such as the module itself."""
        self.variables: dict[tuple[int, str], Mapping[str, object]] = {}
        """For each global, by its namespace's identity and its name, that namespace."""
        self.stored: set[str] = set()
        """The attributes that it has assigned. What it then reads from them is its own work."""
        self.largest_table = 0
        """The length of the longest collection among it all."""
        self._attributes: set[str] = set()
        self._values: list[object] = []

    def loads_attribute(self, name: str) -> None:
        if name not in self.stored:
            self._attributes.add(name)

    def examine(self) -> None:
        """Note the values as they are now, or raise a `LearnerError` if one may have a state."""
        self._values = list(self._walk())

    def has_changed(self) -> bool:
        return self._values != list(self._walk())

    def _walk(self) -> Iterator[object]:
        """Every plain value that the code can have read. Tensors are left to the recorder."""
        waiting = self.arguments + [held.get(name) for (_, name), held in self.variables.items()]
        visited: dict[int, object] = {}
        while waiting:
            value = waiting.pop()
            if isinstance(value, (*_COLLECTIONS, np.ndarray)):
                self.largest_table = max(self.largest_table, _length(value))
            if isinstance(value, _PLAIN):
                yield repr(value)
            elif isinstance(value, np.ndarray | np.generic):
                yield value.tobytes()
            elif id(value) not in visited and not isinstance(value, Tensor):
                visited[id(value)] = value
                _require_stateless(value)
                waiting += self._held_by(value)

    def _held_by(self, value: Any) -> list[object]:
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
        namespaces = [vars(value)] if hasattr(value, "__dict__") else []
        if isinstance(value, nn.Module):
            namespaces.append(value._modules)
        kinds = value.__mro__ if isinstance(value, type) else type(value).__mro__
        namespaces += [vars(kind) for kind in kinds if _is_users_module(kind.__module__)]
        for names in namespaces:
            held += [names[name] for name in sorted(self._attributes & names.keys())]
        return held


def _length(table: Sized) -> int:
    return table.size if isinstance(table, np.ndarray) else len(table)


def _package(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else value.__module__
    return (name or "").partition(".")[0]


def _is_users_module(name: str) -> bool:
    """Whether it is Python source that is in no library, so that we follow it when it runs."""
    package, file = name.partition(".")[0], getattr(sys.modules.get(name), "__file__", None)
    is_compiled = (file or "").endswith((".so", ".pyd"))
    return not (package in LIBRARIES or is_standard(package, file) or is_compiled)


def _require_stateless(value: Any) -> None:
    """Refuse an object that comes from any code but the user's, a library's or a pure package's."""
    if isinstance(value, _HOLDERS):
        return
    if isinstance(value, ModuleType):
        name, origins = value.__name__, [value.__name__]
    elif isinstance(value, FunctionType):
        name, origins = value.__qualname__, [value.__module__ or ""]
    else:
        kind = value if isinstance(value, type) else type(value)
        bases = [each for each in kind.__mro__ if each not in _HARMLESS_BASES]
        name = kind.__name__
        origins = ["builtins" if each in _STATEFUL else each.__module__ for each in bases]
    for origin in origins:
        is_trusted = origin.partition(".")[0] in LIBRARIES | _PURE_PACKAGES
        if origin.startswith("numpy.random") or not (is_trusted or _is_users_module(origin)):
            raise LearnerError(f"it uses {name}, which may change from call to call.")
