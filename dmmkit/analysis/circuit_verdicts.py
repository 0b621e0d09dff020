"""`check` on a circuit: can a state or a register be spared?

A circuit's state is the values of its *stored bits*, which the text calls registers. They include
each *delay line*: the past values of a signal, such as u[k-1] to u[k-9]. The counting is done in
`logic/sequential`, which reports a `Census`; this file words the answer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dmmkit.analysis.expression_verdicts import check_expressions
from dmmkit.analysis.memory import Definiteness
from dmmkit.analysis.verdict import Verdict
from dmmkit.automata.design import word_names
from dmmkit.errors import LimitError
from dmmkit.limits import count_text
from dmmkit.logic import sequential
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.sequential import spaces
from dmmkit.logic.sequential.census import Census, by_preference
from dmmkit.logic.signals import Signal
from dmmkit.support.phrases import counted

_NAMES_SHOWN = 16  # A longer list of registers would run past a line or two, and is cut.
_GROUPS_SHOWN = 4  # More groups of merging states, or more members, would bury the rest.
_BITS_SHOWN = 64  # A longer state would not fit on a line, and is given by its ones.


def check_circuit(circuit: Circuit) -> Verdict:
    if circuit.functions:  # It is plain expressions, with one state, so their length is judged.
        return check_expressions(circuit)
    try:
        census = spaces.census(circuit)
    except LimitError as error:
        census = sequential.invariants.partial_census(circuit, str(error))
    unreachable = None if census.reachable is None else circuit.n_states - census.reachable
    group = census.groups[0] if census.groups else None  # Some states that can merge.
    # A census has `at_least` only if the states could not be counted. A redundant bit or an
    # unreachable state then still shows that the circuit is not minimal.
    is_undecided = census.at_least and not (census.spare or census.unreached_names)
    return CircuitVerdict(
        machine=circuit,
        kind="circuit",
        states=circuit.n_states,
        minimal=None if is_undecided else census.minimal == circuit.n_states,
        minimal_states=census.minimal,
        at_least=census.at_least,
        witness=(circuit.name(group[0]), circuit.name(group[1])) if group else None,
        unreachable=unreachable,
        definiteness=None if census.at_least else Definiteness(census.definite_order),
        reason=census.reason,
        census=census,
    )


@dataclass(frozen=True, kw_only=True)
class CircuitVerdict(Verdict):
    """The result of `dmmkit.check` on a circuit. It adds these attributes to those of `Verdict`.

    Attributes
    ----------
    registers, minimal_registers : int, and int or None
        The bits that it stores, delay lines included, and how many would do if encoded anew.
    spare_registers : list of str
        The stored bits that can all be removed together.
    unreachable_names : dict from str to list of str
        For each state register of a hardware file, the named values that it provably never takes.

    Examples
    --------
    >>> verdict = dmmkit.check("a+ = x; b+ = x; y = a & b")
    >>> verdict.registers, verdict.minimal_registers, verdict.spare_registers
    (2, 1, ['b'])
    """

    machine: Circuit = field(repr=False)
    census: Census = field(repr=False)
    unreachable: int | None  # type: ignore[assignment]
    """None if the states could not be counted."""

    @property
    def registers(self) -> int:
        return len(self.machine.stored)

    @property
    def minimal_registers(self) -> int | None:
        return None if self.minimal_states is None else (self.minimal_states - 1).bit_length()

    @property
    def spare_registers(self) -> list[str]:
        return [str(signal) for signal in self._spare]

    @property
    def _spare(self) -> list[Signal]:
        return [each for each in by_preference(self.machine.stored) if each in self.census.spare]

    @property
    def unreachable_names(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for register, value in self.census.unreached_names:
            names.setdefault(register, []).append(value)
        return names

    def to_json(self) -> dict[str, object]:
        values = super().to_json() | self._values("registers minimal_registers spare_registers")
        return values | {
            "state_bits": [str(signal) for signal in self.machine.stored],
            "reachable": self.census.reachable,
            "unreachable_example": self.census.unreached,
            "unreachable_names": self.unreachable_names,
            "merging": [list(map(self.machine.name, group)) for group in self.census.groups],
        }

    def _lines(self) -> Iterator[str]:
        yield self._headline(f" ({counted(self.registers, 'register')})")
        if not self.registers:
            yield "It has no memory: a flip-flop Q is written by its next value, as Q+ = …."
            yield "`formula --form sop` gives its shortest equations."
            return
        yield from self._register_lines()
        yield from self._reach_lines()
        for group in self.census.groups[:_GROUPS_SHOWN]:
            yield f"States {self._group(group)} can merge: no input tells them apart."
        if len(self.census.groups) > _GROUPS_SHOWN:
            yield "Other states can merge too."
        shows_bits = self.witness or (self.unreachable and self.census.unreached)
        if shows_bits and not self._has_names and self.registers <= _BITS_SHOWN:
            yield f"A state's bits are {_names(self.machine.stored)}."
        yield from self._memory_lines()

    def _headline(self, detail: str, remark: str = "") -> str:
        if self.minimal is None:
            return f"Undecided: the state machine has {counted(self.states, 'state')}{detail}."
        return super()._headline(detail, remark)

    @property
    def _has_names(self) -> bool:
        """Whether its states are named by their registers' values, and not just by their bits."""
        return self.machine.name(self.machine.start) != self.machine.start

    def _reach_lines(self) -> Iterator[str]:
        reachable, unreached = self.census.reachable, self.census.unreached
        if self.at_least:
            yield f"At least {count_text(self.at_least)} of its states are needed."
            yield f"They could not be counted. {self.reason}"
        elif reachable is None:
            yield f"Some states cannot be reached. {self.reason}"
        elif self.unreachable:
            example = ""
            if unreached and not self.unreachable_names:
                example = f" State {self._state(unreached)} is not among them."
            yield f"Only {counted(reachable, 'state')} can be reached.{example}"
        for register, values in self.unreachable_names.items():
            yield f"Register {register} never reaches {', '.join(values)}."

    def _register_lines(self) -> Iterator[str]:
        spare, fewest = self._spare, self.minimal_registers
        if len(spare) == 1:
            yield f"Register {spare[0]} is redundant: the outputs can be computed without it."
        elif spare:
            names = _names(spare)
            yield f"Registers {names} are redundant: the outputs can be computed without them."
        if fewest is None:
            return
        if fewest < self.registers - len(spare):
            yield f"With its states encoded anew, {counted(fewest, 'register')} would do."
        elif not (self.minimal or spare):
            yield "No register can be spared, however the states are encoded."

    def _group(self, group: Sequence[str]) -> str:
        """List states, with the registers' values that they share said once."""
        names, shared = list(map(self._state, group[:_GROUPS_SHOWN])), []
        if self._has_names:  # Such a name has a part for each register, with blanks between.
            parts = [self.machine.name(bits).split() for bits in group[:_GROUPS_SHOWN]]
            shared = [part for part in parts[0] if all(part in each for each in parts)]
            names = [_bracketed([part for part in each if part not in shared]) for each in parts]
        *others, last = [*names, "others"] if len(group) > _GROUPS_SHOWN else names
        condition = f", with {' '.join(shared)}," if shared else ""
        if len(condition) > _BITS_SHOWN:
            condition = ", with the other registers equal as --json gives them,"
        return f"{', '.join(others)} and {last}{condition}"

    def _state(self, bits: str) -> str:
        if self._has_names:
            return _bracketed(self.machine.name(bits).split())
        if len(bits) <= _BITS_SHOWN:
            return bits
        ones = [signal for signal, bit in zip(self.machine.stored, bits, strict=True) if bit == "1"]
        return f"(1 only in {_names(ones)})" if ones else "(all zeros)"


def _bracketed(values: Sequence[str]) -> str:
    return values[0] if len(values) == 1 else f"({' '.join(values)})"


def _names(signals: Sequence[Signal]) -> str:
    """List signals, with each stretch of a delay line as a range: `c, u[k-1] to u[k-90]`."""
    runs: list[list[Signal]] = []
    for before, signal in zip([None, *signals], signals, strict=False):
        if before and before.name == signal.name and abs(before.delay - signal.delay) == 1:
            runs[-1].append(signal)
        else:
            runs.append([signal])
    parts = [f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs]
    parts = word_names(parts)  # This joins the bits of each bus under one name.
    if len(parts) > _NAMES_SHOWN:
        parts[_NAMES_SHOWN:] = [f"… ({len(signals):,} in all)"]
    return ", ".join(parts)
