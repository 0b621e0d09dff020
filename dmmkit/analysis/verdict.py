"""What `check` finds, as JSON and as an explanation."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dmmkit.analysis.memory import Definiteness
from dmmkit.limits import count_text
from dmmkit.support.notebook import Displayable
from dmmkit.support.phrases import counted

if TYPE_CHECKING:
    from dmmkit.logic.function import MappingFunction


@dataclass(frozen=True, kw_only=True)
class Verdict(Displayable):
    machine: Any = field(repr=False)
    kind: str
    states: int
    minimal: bool | None
    minimal_states: int | None
    witness: tuple[str, str] | None
    """The names of two states that can merge."""
    unreachable: int
    definiteness: Definiteness = field(repr=False)
    reason: str | None = None
    """Why `minimal_states` is None, if it is."""
    depth: int | None = None
    failing_groups: int | None = None
    memory_tested: bool = field(default=False, repr=False)
    finite_memory_order: int | None = field(default=None, repr=False)

    @property
    def definite_order(self) -> int | None:
        return self.definiteness.order

    def to_json(self) -> dict[str, Any]:
        keys = "kind states minimal minimal_states witness unreachable definite_order reason"
        return self._values(keys + " finite_memory_order" * self.memory_tested)

    def _values(self, keys: str) -> dict[str, Any]:
        return {key: getattr(self, key) for key in keys.split()}

    def _headline(self, detail: str) -> str:
        states = counted(self.states, "state") + detail
        if self.minimal:
            return f"Minimal: the state machine has {states}, and none can be spared."
        if self.minimal_states is None:
            return f"Not minimal: the state machine has {states}."
        enough = count_text(self.minimal_states)
        return f"Not minimal: the state machine has {states}, and {enough} would do."

    def _memory_lines(self) -> Iterator[str]:
        yield str(self.definiteness)
        if self.finite_memory_order is not None:
            order = f"{self.finite_memory_order:,}"
            yield f"Finite memory of order {order}: that many inputs and outputs fix the state."
        elif self.memory_tested:
            yield "Not of finite memory: no number of recent inputs and outputs fixes the state."


@dataclass(frozen=True, kw_only=True)
class FunctionVerdict(Verdict):
    depth: int
    failing_groups: int
    condition: "MappingFunction" = field(repr=False)
    """The windows, less their oldest digit, on which the oldest input does not matter."""
    dont_cares: int
    minimal_filling: bool
    """Whether some choice of the don't-care values gives a minimal machine."""

    @property
    def rests_on_dont_cares(self) -> bool:
        return self.dont_cares > 0 and self.depth > 0 and self.minimal_filling

    def to_json(self) -> dict[str, Any]:
        keys = "depth failing_groups"
        keys += " dont_cares rests_on_dont_cares minimal_filling" if self.dont_cares else ""
        condition = self.condition.brief() if self.failing_groups else None
        return super().to_json() | self._values(keys) | {"condition": condition}

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield self._headline(f" (depth {self.depth:,})")
        if self.reason:
            yield f"The minimal machine's size is not known. {self.reason}"
        oldest = f"the oldest input, u{self.depth - 1},"
        if self.witness:
            condition = self.condition.brief() or "a condition with no short formula holds"
            always = self.condition.root.valid()
            yield (
                f"Failing 1-groups: {count_text(self.failing_groups)} of "
                f"{count_text(self.states // 2)}. In them {oldest} does not matter, which is "
                + ("always so." if always else f"so when {condition}.")
            )
            yield (
                "The two states of such a group give the same output, and the next input pushes "
                "their difference out, so they can merge."
            )
            yield "For example, {} and {}.".format(*map(_abridged, self.witness))
        elif self.depth:
            yield (
                f"Changing {oldest} always changes the output, so every 1-group has one accepting "
                "and one rejecting state."
            )
        if self.dont_cares:
            read = f"Don't-cares ({count_text(self.dont_cares)}) are read as 0. The verdict"
            if self.rests_on_dont_cares:
                other = "not minimal" if self.minimal else "minimal"
                yield f"{read} rests on that: some other filling is {other}."
            else:
                yield f"{read} does not rest on that: no filling of them is minimal."
        yield from self._memory_lines()
        yield "This is about the number of states, not the formula's length."


@dataclass(frozen=True, kw_only=True)
class AutomatonVerdict(Verdict):
    unreachable_names: tuple[str, ...]
    """The first few."""
    has_dead_state: bool
    """Whether one of the minimal machine's states is dead."""

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        if self.kind == "nfa":
            yield (
                f"An NFA of {counted(self.states, 'state')}; only a deterministic machine is "
                f"called minimal. Its minimal DFA has {self.minimal_states:,}."
            )
        else:
            yield self._headline(" and an added dead state" * self.machine.added_dead)
        if self.has_dead_state:
            yield "One of the minimal machine's states is dead: from it, nothing is accepted."
        if self.unreachable:
            names = ", ".join(self.unreachable_names)
            more = ", …" if self.unreachable > len(self.unreachable_names) else "."
            yield f"{counted(self.unreachable, 'state')} cannot be reached: {names}{more}"
        if self.witness:
            yield "States {} and {} can merge: no input tells them apart.".format(*self.witness)
        elif self.minimal and self.machine.n_states > 1:
            yield "Every state is reachable, and some input tells any two apart."
        yield from self._memory_lines()


def _abridged(window: str) -> str:
    return window if len(window) <= 64 else f"{window[:12]}…{window[-24:]}"
