"""`@kernel`: numba compilation that is lazy, cached on disk and announced.

A *kernel* is an inner loop that numba compiles to machine code. Importing numba and loading a
kernel costs a third of a second, so neither happens until a kernel is called. A kernel may call
other kernels by their global names, but not recursively. Numba's cache notices a change only in the
kernel's own file, or in dmmkit's version.

Kernels do not check bounds: their callers validate every array that comes from outside.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, update_wrapper
from types import FunctionType
from typing import Any, overload

import numpy as np

from dmmkit import __version__
from dmmkit.support import progress

Dispatcher = Any  # numba's compiled function.
Function = Callable[..., Any]

# Array elements that a kernel may see as plain Python: a few hundredths of a second.
INTERPRETER_BUDGET = 40_000
_CALL_COST = 500  # Charged for each call, so that many tiny calls end in compiling too.


class Kernel:
    """A function in three forms, each made on first use: interpreted, compiled, and uncached.

    `_call` is the form in use. It starts as `_first_calls`, and moves on to the compiled form when
    the interpreter's budget is spent, or to the uncached one if numba's cache on disk fails.
    """

    def __init__(self, function: Function, interpret_small: bool, options: dict[str, object]):
        update_wrapper(self, function)
        self._function = function
        self._options = {"nogil": True, "error_model": "numpy", **options}
        self._budget = INTERPRETER_BUDGET if interpret_small else 0
        self._call: Function = self._first_calls

    def __call__(self, *arguments: object) -> Any:
        return self._call(*arguments)

    def _first_calls(self, *arguments: object) -> object:
        """Run as plain Python while the budget lasts, and then compile."""
        self._budget -= _CALL_COST + sum(a.size for a in arguments if isinstance(a, np.ndarray))
        if self._budget >= 0:
            with np.errstate(over="ignore"):  # Hashes wrap around on purpose.
                return self.interpreted(*arguments)
        self._call = self._cached_calls
        with progress.task("Compiling, for this first use only"):
            try:
                self.compiled.compile(_signature(arguments))
            except Exception:
                self._do_without_cache(arguments)
        return self._call(*arguments)

    def _cached_calls(self, *arguments: object) -> object:
        """Run the compiled form, and do without the cache if that is what fails.

        Arguments of new types make numba use its cache again. A failure there comes before the
        kernel has run, so it is safe to call it a second time.
        """
        try:
            return self.compiled(*arguments)
        except Exception as error:
            if not isinstance(error, OSError) and _signature(arguments) in self.compiled.signatures:
                raise
        self._do_without_cache(arguments)
        return self._call(*arguments)

    def _do_without_cache(self, arguments: tuple[object, ...]) -> None:
        """The cache is unwritable, full or corrupt. A fault of the kernel's own is raised again."""
        self.uncached.compile(_signature(arguments))
        self._call = self.uncached
        self._empty_cache()

    def _empty_cache(self) -> None:
        """Drop the cache of this kernel and its callees, for the next process to write anew."""
        with suppress(Exception):
            self._jitted("compiled", cache=True).recompile()  # On a new dispatcher it only flushes.
        for callee in self._callees().values():
            callee._empty_cache()

    @cached_property
    def interpreted(self) -> Function:
        return self._linked("interpreted")

    @cached_property
    def compiled(self) -> Dispatcher:
        return self._jitted("compiled", cache=True)

    @cached_property
    def uncached(self) -> Dispatcher:
        return self._jitted("uncached", cache=False)

    def _jitted(self, form: str, cache: bool) -> Dispatcher:
        from numba import njit

        return njit(cache=cache, **self._options)(self._linked(form))

    def _callees(self) -> dict[str, "Kernel"]:
        """The kernels that this one calls, under their global names."""
        known, names = self._function.__globals__, self._function.__code__.co_names
        return {name: known[name] for name in names if isinstance(known.get(name), Kernel)}

    def _linked(self, form: str) -> FunctionType:
        """A copy of the function in which the kernels that it calls have the given form."""
        source = self._function
        callees = {name: getattr(callee, form) for name, callee in self._callees().items()}
        names = source.__globals__ | callees
        linked = FunctionType(source.__code__, names, source.__name__, source.__defaults__)
        # This names the cache's files, which pip leaves behind and another release cannot read.
        linked.__qualname__ = f"{source.__name__}_{__version__.replace('.', '_')}"
        return linked


def _signature(arguments: tuple[object, ...]) -> tuple[object, ...]:
    from numba import typeof

    return tuple(map(typeof, arguments))


@overload
def kernel(function: Function, /) -> Kernel: ...
@overload
def kernel(*, interpret_small: bool = False, **options: object) -> Callable[[Function], Kernel]: ...
def kernel(
    function: Function | None = None, /, *, interpret_small: bool = False, **options: object
) -> Kernel | Callable[[Function], Kernel]:
    """Compile a function with numba when it is first called, and cache the result on disk.

    Use it as a decorator, with or without arguments. A kernel may call other kernels by their
    global names. It does not check the bounds of arrays.

    Parameters
    ----------
    function : callable
        A function that `numba.njit` can compile.
    interpret_small : bool
        Whether the first few calls on small arrays run as plain Python, so that one question about
        a small machine never waits for numba. Use it only where the work is about proportional to
        the size of the array arguments.
    **options
        Options of `numba.njit`.

    Returns
    -------
    callable
        It takes the function's arguments, by position only.

    Examples
    --------
    >>> @dmmkit.kernel(interpret_small=True)
    ... def count_ones(symbols):
    ...     return int((symbols == 1).sum())
    >>> count_ones(np.array([1, 0, 1]))
    2
    """
    if function is None:
        return lambda function: Kernel(function, interpret_small, options)
    return Kernel(function, interpret_small, options)
