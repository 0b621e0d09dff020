"""New machines from old: Boolean operations, and moving outputs between states and transitions."""

from collections.abc import Callable
from typing import Any

from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import minimize
from dmmkit.automata import recode
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.product import product
from dmmkit.errors import MachineError


def union(first: Any, second: Any) -> Any:
    return _combined(first, second, lambda a, b: a | b)


def intersection(first: Any, second: Any) -> Any:
    return _combined(first, second, lambda a, b: a & b)


def difference(first: Any, second: Any) -> Any:
    """The strings that `first` accepts and `second` does not."""
    return _combined(first, second, lambda a, b: a & ~b)


def complement(machine: Any) -> Any:
    """The other strings over the machine's own alphabet."""
    found: Any = resolve.deterministic(machine)
    if resolve.is_function(found):
        return ~found
    found.require_acceptor("have a complement")
    return found.changed(outputs=1 - found.outputs, added_dead=False)


def _combined(first: Any, second: Any, operator: Callable[[Any, Any], Any]) -> Any:
    """A function from two functions whose starts agree, and otherwise a minimal automaton."""
    both: list[Any] = [resolve.deterministic(first), resolve.deterministic(second)]
    if all(map(resolve.is_function, both)) and both[0].shares_start(both[1]):
        return operator(*both)
    left, right = (minimize(each) if resolve.is_function(each) else each for each in both)
    for machine in (left, right):
        machine.require_acceptor("have Boolean operations")
    return minimize(product(left, right, operator))


def de_bruijn(function: Any, **options: Any) -> Automaton:
    """A function's shift-register machine, whose states are named by their windows."""
    found = resolve.machine(function, **options)
    if not resolve.is_function(found):
        raise MachineError("Only a function has a de Bruijn automaton. `formula` may find one.")
    return resolve.listed(found)


def as_mealy(machine: Any) -> Automaton:
    """The same states, with each transition giving the output of the state that it enters."""
    return recode.as_mealy(resolve.listed(machine))


def as_moore(machine: Any) -> Automaton:
    """A Moore machine with the same output after each symbol."""
    return recode.as_moore(resolve.listed(machine))
