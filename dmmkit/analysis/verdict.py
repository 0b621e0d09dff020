"""What `check` finds, as JSON and as an explanation."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dmmkit.analysis.memory import Definiteness
from dmmkit.automata.machine import Machine
from dmmkit.limits import count_text
from dmmkit.support.notebook import Displayable
from dmmkit.support.phrases import abridged, counted

if TYPE_CHECKING:
    from dmmkit.logic.function import MappingFunction


_FREE = "Its don't-cares count as free; --fill 0 or --fill 1 fixes them."


@dataclass(frozen=True, kw_only=True)
class Verdict(Displayable):
    machine: Machine = field(repr=False)
    kind: str
    states: int
    minimal: bool | None
    """None for an NFA, and where a limit left it open."""
    minimal_states: int | None
    """Of the smallest machine found."""
    at_least: int | None = None
    """No machine with fewer states will do."""
    witness: tuple[str, str] | None
    """The names of two states that can merge."""
    unreachable: int
    definiteness: Definiteness | None = field(repr=False)
    """None with don't-cares, since it depends on how they are filled."""
    reason: str | None = None
    """Why `minimal_states` is None or not `exact`."""
    depth: int | None = None
    failing_groups: int | None = None
    memory_tested: bool = field(default=False, repr=False)
    finite_memory_order: int | None = field(default=None, repr=False)

    @property
    def definite_order(self) -> int | None:
        return None if self.definiteness is None else self.definiteness.order

    @property
    def exact(self) -> bool:
        return self.minimal_states is not None and self.at_least in (None, self.minimal_states)

    def to_json(self) -> dict[str, object]:
        keys = "kind states minimal minimal_states exact witness unreachable definite_order reason"
        keys += "" if self.exact else " at_least"
        return self._values(keys + " finite_memory_order" * self.memory_tested)

    def _values(self, keys: str) -> dict[str, object]:
        return {key: getattr(self, key) for key in keys.split()}

    def _headline(self, detail: str, remark: str = "") -> str:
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
        if self.definiteness is not None and (always or self.memory_tested):
            yield str(self.definiteness)
        if self.finite_memory_order is not None:
            order = f"{self.finite_memory_order:,}"
            yield f"Finite memory of order {order}: that many inputs and outputs fix the state."
        elif self.memory_tested:
            yield "Not of finite memory: no number of recent inputs and outputs fixes the state."


@dataclass(frozen=True, kw_only=True)
class FunctionVerdict(Verdict):
    depth: int
    failing_groups: int | None
    """None if they cannot be counted."""
    condition: "MappingFunction" = field(repr=False)
    """The windows, less their oldest digit, on which the oldest input does not matter."""
    dont_cares: int

    def to_json(self) -> dict[str, object]:
        keys = "depth failing_groups"
        keys += " dont_cares" if self.dont_cares else ""
        condition = self.condition.brief() if self.failing_groups else None
        return super().to_json() | self._values(keys) | {"condition": condition}

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield self._headline(f" (depth {self.depth:,})")
        if self.reason:
            yield "The minimal machine's size is not known. " * (not self.at_least) + self.reason
        oldest = f"The oldest input, u{self.depth - 1},"
        if self.witness:
            pair = " and ".join(map(abridged, self.witness))
            yield f"{oldest} {self._when()}, so states such as {pair} can merge."
        elif self.depth:
            yield f"{oldest} always changes the output, so no two states can merge."
        if self.dont_cares:
            yield _FREE
        yield from self._memory_lines(always=True)
        yield "This counts states; `formula` looks for a shorter formula."

    def _when(self) -> str:
        if self.failing_groups == self.states // 2:
            return "never matters"
        condition = self.failing_groups and self.condition.brief()
        return f"does not matter when {condition}" if condition else "sometimes does not matter"


@dataclass(frozen=True, kw_only=True)
class AutomatonVerdict(Verdict):
    unreachable_names: tuple[str, ...]
    """The first few."""
    has_dead_state: bool
    """Whether one of the minimal machine's states is dead."""

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        dead = ", one of them dead" * self.has_dead_state
        if self.kind == "nfa":
            yield (
                f"An NFA of {counted(self.states, 'state')}; only a deterministic machine is "
                f"called minimal. Its minimal DFA has {self.minimal_states:,}{dead}."
            )
        else:
            has_gaps = self.machine.written_states < self.machine.n_states
            added = " and an added dead state" * (has_gaps and self.kind == "dfa")
            filler = " and one added for its missing transitions" * self.machine.added_by_fill
            yield self._headline(added + filler, dead)
        if self.machine.has_dont_cares:
            yield _FREE
        if self.reason:
            yield self.reason
        if not self.machine.has_start:
            yield "It marks no start, so all its states count."
        if self.unreachable:
            names = ", ".join(self.unreachable_names)
            more = ", …" if self.unreachable > len(self.unreachable_names) else "."
            yield f"{counted(self.unreachable, 'state')} cannot be reached: {names}{more}"
        if self.witness:
            yield "States {} and {} can merge: no input tells them apart.".format(*self.witness)
        elif self.minimal and self.machine.n_states > 1 and not self.machine.has_dont_cares:
            reached = "Every state is reachable, and some" if self.machine.has_start else "Some"
            yield f"{reached} input tells any two apart."
        yield from self._memory_lines()
