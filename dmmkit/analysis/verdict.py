"""What `check` finds, as attributes, as JSON and as sentences.

`Verdict` has what all machines share. A function and a state machine each have a subclass here,
which adds its own findings and explains them. So does an *event machine*, which has no accepting
state and no output. `_values` collects the attributes that it names, and `if_any` those not empty.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dmmkit.analysis.memory import Definiteness
from dmmkit.automata.machine import Machine
from dmmkit.limits import count_text
from dmmkit.support.phrases import abridged, counted, visible
from dmmkit.support.results import Result

if TYPE_CHECKING:
    from dmmkit.logic.function import MappingFunction

_DONT_CARES_ARE_FREE = "Its don't-cares count as free; --fill 0 or --fill 1 fixes them."
NAMES_SHOWN = 8  # So many states fit on the line that reports them.


@dataclass(frozen=True, kw_only=True)
class Verdict(Result):
    """Whether a machine is minimal, and why. `dmmkit.check` makes one, and it prints as text.

    Attributes
    ----------
    machine : Machine
        The machine that was checked.
    kind : str
        `function`, or the machine's own `kind`.
    states : int
        The number of states as they were written.
    minimal : bool or None
        None for an NFA or an event machine, and where a limit ended the search.
    minimal_states : int or None
        The size of the smallest machine found, with any dead state.
    at_least : int or None
        No machine with fewer states gives the same outputs.
    witness : tuple of two str, or None
        The names of two states that can merge.
    unreachable : int
        The number of states that no word reaches.
    definiteness : Definiteness or None
        How many recent inputs fix the state. With don't-cares it is None.
    reason : str or None
        Why `minimal_states` is None or is not `exact`.
    depth, failing_groups : int or None
        A function's depth, and the number of pairs of its windows that can merge at once.
    memory_tested, finite_memory_order : bool, and int or None
        Whether `finite_memory=True` was given, and the order that was then found.

    Examples
    --------
    >>> verdict = dmmkit.check("u3 & (u0 + u1)")
    >>> verdict.minimal, verdict.states, verdict.minimal_states, verdict.witness
    (False, 16, 14, ('0000', '1000'))
    """

    machine: Machine = field(repr=False)
    kind: str
    states: int
    minimal: bool | None = None
    minimal_states: int | None = None
    at_least: int | None = None
    witness: tuple[str, str] | None = None
    unreachable: int = 0
    definiteness: Definiteness | None = field(default=None, repr=False)
    reason: str | None = None
    depth: int | None = None
    failing_groups: int | None = None
    memory_tested: bool = field(default=False, repr=False)
    finite_memory_order: int | None = field(default=None, repr=False)

    @property
    def definite_order(self) -> int | None:
        """The number of recent inputs that fix the minimal machine's state, if any number does."""
        return None if self.definiteness is None else self.definiteness.order

    @property
    def exact(self) -> bool:
        """Whether `minimal_states` is known to be the least possible."""
        return self.minimal_states is not None and self.at_least in (None, self.minimal_states)

    @property
    def read_as(self) -> str | None:
        """The sentence that says how the machine was read from a table or a text, if it was."""
        circuit = self.machine.as_circuit()  # A circuit always says which role each name has.
        return self.machine.read_as or (circuit.reading if circuit else None)

    def to_json(self) -> dict[str, object]:
        keys = "kind states minimal minimal_states exact witness unreachable definite_order reason"
        values = self._values(keys, if_any="read_as")
        if not self.exact:
            values["at_least"] = self.at_least
        if self.memory_tested:
            values["finite_memory_order"] = self.finite_memory_order
        return values

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.read_as, *self._lines()]))

    def _headline(self, detail: str, remark: str = "") -> str:
        """The verdict. `detail` follows the machine's size, and `remark` the minimal size."""
        states = counted(self.states, "state") + detail
        if self.minimal:
            return f"Minimal: the state machine has {states}, and none can be spared."
        if self.minimal is None:
            return f"Undecided: the state machine has {states}, and no smaller one was found."
        if self.minimal_states is None:
            return f"Not minimal: the state machine has {states}."
        enough = count_text(self.minimal_states)
        return f"Not minimal: the state machine has {states}, and {enough} would do{remark}."

    def _memory_lines(self, always: bool = False) -> Iterator[str]:
        """Say how much the machine remembers. With `always`, definiteness is given unasked."""
        if self.definiteness is not None and (always or self.memory_tested):
            yield str(self.definiteness)
        if self.finite_memory_order is not None:
            order = f"{self.finite_memory_order:,}"
            yield f"Finite memory of order {order}: that many inputs and outputs fix the state."
        elif self.memory_tested:
            yield "Not of finite memory: no number of recent inputs and outputs fixes the state."


@dataclass(frozen=True, kw_only=True)
class FunctionVerdict(Verdict):
    """The verdict on a function, whose states are the windows of its last `depth` inputs.

    A *group* is two windows that differ only in their oldest input. It *fails* if the function has
    one value on both, since they can then merge. The machine is minimal when no group fails.
    """

    depth: int
    condition: "MappingFunction" = field(repr=False)
    """The function of the newer inputs that is 1 on the failing groups."""
    dont_cares: int  # The number of windows on which the output is left open.

    def to_json(self) -> dict[str, object]:
        values = super().to_json() | self._values("depth failing_groups", if_any="dont_cares")
        return values | {"condition": self.condition.brief() if self.failing_groups else None}

    def _lines(self) -> Iterator[str]:
        yield self._headline(f" (depth {self.depth:,})")
        if self.reason and self.at_least:  # The reason gives the bounds on the size.
            yield self.reason
        elif self.reason:
            yield f"The minimal machine's size is not known. {self.reason}"
        oldest = f"The oldest input, u{self.depth - 1},"
        if self.witness:
            pair = " and ".join(map(abridged, self.witness))
            yield f"{oldest} {self._when_it_is_ignored()}, so states such as {pair} can merge."
        elif self.depth:
            yield f"{oldest} always changes the output, so no two states can merge."
        if self.dont_cares:
            yield _DONT_CARES_ARE_FREE
        yield from self._memory_lines(always=True)
        yield "This counts states; `formula` looks for a shorter formula."

    def _when_it_is_ignored(self) -> str:
        if self.failing_groups == self.states // 2:
            return "never matters"
        condition = self.failing_groups and self.condition.brief()
        return f"does not matter when {condition}" if condition else "sometimes does not matter"


@dataclass(frozen=True, kw_only=True)
class AutomatonVerdict(Verdict):
    """The verdict on a DFA, an NFA, a Moore machine or a Mealy machine."""

    unreachable_names: tuple[str, ...]
    """The names of the first few unreachable states."""
    has_dead_state: bool
    """Whether the minimal machine has a state from which no word is accepted."""

    def _lines(self) -> Iterator[str]:
        machine = self.machine
        yield self._sizes()
        if machine.has_dont_cares:
            yield _DONT_CARES_ARE_FREE
        if self.reason:
            yield self.reason
        if not machine.has_start:
            yield "It marks no start, so all its states count."
        if self.unreachable:
            yield _naming("{} cannot be reached", self.unreachable_names, self.unreachable)
        if self.witness:
            yield "States {} and {} can merge: no input tells them apart.".format(*self.witness)
        elif self.minimal and machine.n_states > 1 and not machine.has_dont_cares:
            reached = "Every state is reachable, and some" if machine.has_start else "Some"
            yield f"{reached} input tells any two apart."
        yield from self._memory_lines()

    def _sizes(self) -> str:
        """The first line, with the machine's size and the minimal one."""
        dead = ", one of them dead" if self.has_dead_state else ""
        if not self.machine.is_deterministic:
            return (
                f"An NFA of {counted(self.states, 'state')}; only a deterministic machine is "
                f"called minimal. Its minimal DFA has {self.minimal_states:,}{dead}."
            )
        if self.machine.added_by_fill:  # The option `fill` sent its missing transitions somewhere.
            return self._headline(" and one added for its missing transitions", dead)
        if self.machine.is_partial and self.machine.is_acceptor:
            return self._headline(" and an added dead state", dead)
        return self._headline("", dead)


@dataclass(frozen=True, kw_only=True)
class EventVerdict(Verdict):
    """The findings on an event machine, which is never called minimal or not."""

    unreachable_names: list[str]
    stuck: list[str]
    """The names of the states that no transition leaves, unless to come straight back."""

    def to_json(self) -> dict[str, object]:
        return super().to_json() | self._values("unreachable_names stuck")

    def _lines(self) -> Iterator[str]:
        yield (
            f"An event machine of {counted(self.states, 'state')}. It marks no accepting state and "
            "has no outputs, so it is not called minimal or not."
        )
        if not self.machine.has_start:
            yield "It marks no start. Name one with --start, to find the states it cannot reach."
        elif self.unreachable:
            yield _naming("{} cannot be reached", self.unreachable_names, self.unreachable)
        else:
            yield "Every state can be reached."
        if self.stuck:
            yield _naming("There is no way out of {}", self.stuck, len(self.stuck))
        else:
            yield "Every state has a way out."
        if not self.machine.is_deterministic:
            yield "It is nondeterministic: the events do not always fix which state it is in."


def _naming(finding: str, names: Sequence[str], count: int) -> str:
    """A finding with the `count` of its states in place of `{}`, and then the first few names."""
    listed, end = ", ".join(names[:NAMES_SHOWN]), ", …" if count > NAMES_SHOWN else "."
    return f"{finding.format(counted(count, 'state'))}: {visible(listed)}{end}"
