"""Recursion that is not bounded by Python's stack, for diagrams thousands of variables deep.

A recursive function is written as a generator, with `result = yield f(x)` for each recursive call.
"""

from collections.abc import Generator
from typing import Any, TypeVar

_Result = TypeVar("_Result")
Steps = Generator[Any, Any, _Result]


def recursion(steps: Steps[_Result]) -> _Result:
    """Run such a generator to its end, and return its result."""
    stack, result = [steps], None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as returned:
            stack.pop()
            result = returned.value
    return result  # type: ignore[return-value]
