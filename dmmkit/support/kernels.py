"""`@kernel`: numba compilation that is lazy, cached on disk and announced.

Importing numba and loading a kernel costs a third of a second, so neither happens until a kernel
is called. A kernel may call other kernels by their global names. Numba's cache notices a change
only in the kernel's own file, or in dmmkit's version.

Kernels do not check bounds: their callers validate every array that comes from outside.
"""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from types import FunctionType
from typing import Any, overload

import numpy as np

from dmmkit import __version__
from dmmkit.support import progress

# Array elements that a kernel may see as plain Python: a few hundredths of a second.
INTERPRETER_BUDGET = 40_000
_CALL_COST = 500


class Kernel:
    def __init__(self, function: Any, interpret_small: bool, options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self._function, self._options = function, options
        self._budget = INTERPRETER_BUDGET if interpret_small else 0
        self._call = self._first_calls

    def __call__(self, *arguments: Any) -> Any:
        return self._call(*arguments)

    def _first_calls(self, *arguments: Any) -> Any:
        self._budget -= _CALL_COST + sum(a.size for a in arguments if isinstance(a, np.ndarray))
        if self._budget >= 0:
            with np.errstate(over="ignore"):  # Hashes wrap around on purpose.
                return self.interpreted(*arguments)
        with progress.task("Compiling, for this first use only"):
            from numba import typeof

            self.compiled.compile(tuple(typeof(argument) for argument in arguments))
        self._call = self.compiled
        return self._call(*arguments)

    @cached_property
    def interpreted(self) -> Any:
        return self._linked("interpreted")

    @cached_property
    def compiled(self) -> Any:
        from numba import njit

        function = self._linked("compiled")
        options = {"nogil": True, "error_model": "numpy", **self._options}
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # Neither the install nor the user's cache folder is writable.
            return njit(**options)(function)

    def _linked(self, form: str) -> FunctionType:
        """A copy of the function in which the kernels that it calls have the given form."""
        source = self._function
        names = dict(source.__globals__)
        for name in source.__code__.co_names:
            if isinstance(names.get(name), Kernel):
                names[name] = getattr(names[name], form)
        linked = FunctionType(source.__code__, names, source.__name__, source.__defaults__)
        # This names the cache's files, which pip leaves behind and another release cannot read.
        linked.__qualname__ = f"{source.__name__}_{__version__.replace('.', '_')}"
        return linked


@overload
def kernel(function: Callable[..., Any], /) -> Kernel: ...
@overload
def kernel(
    *, interpret_small: bool = False, **options: Any
) -> Callable[[Callable[..., Any]], Kernel]: ...
def kernel(function: Any = None, /, *, interpret_small: bool = False, **options: Any) -> Any:
    """Compile a function with `numba.njit(**options)` when it is first called.

    With `interpret_small`, the first few calls on small arrays run as plain Python, so that a
    one-off question about a small machine never waits for numba. Use it only where the work is
    about proportional to the size of the array arguments.
    """
    if function is None:
        return lambda function: Kernel(function, interpret_small, options)
    return Kernel(function, interpret_small, options)
