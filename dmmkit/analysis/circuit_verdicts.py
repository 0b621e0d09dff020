"""`check` on a circuit, about its states, and on a combinational expression, about its length."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from dmmkit import limits
from dmmkit.analysis.memory import Definiteness
from dmmkit.analysis.verdict import Verdict
from dmmkit.errors import LimitError, UsageError
from dmmkit.logic.circuit import Circuit, names_text
from dmmkit.logic.combinational import Combinational
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.redundancy import Redundant, redundant_parts
from dmmkit.logic.sequential import spaces
from dmmkit.logic.sequential.system import Census, by_preference
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression
from dmmkit.logic.two_level import FORM_TITLES, Form, shortest_form, terms_in
from dmmkit.support.phrases import counted

_PARTS_SHOWN = 8
_BITS_SHOWN = 64


def check_circuit(circuit: Circuit) -> Verdict:
    if isinstance(circuit, Combinational):
        return _check_expressions(circuit)
    census = spaces.census(circuit)
    return CircuitVerdict(
        machine=circuit,
        kind="circuit",
        states=circuit.n_states,
        minimal=census.minimal == circuit.n_states,
        minimal_states=census.minimal,
        witness=census.mergeable,
        unreachable=circuit.n_states - census.reachable,
        definiteness=Definiteness(census.definite_order),
        census=census,
    )


@dataclass(frozen=True, kw_only=True)
class CircuitVerdict(Verdict):
    machine: Circuit = field(repr=False)
    census: Census = field(repr=False)

    @property
    def registers(self) -> int:
        """The bits that it stores, those of its delay lines included."""
        return len(self.machine.stored)

    @property
    def minimal_registers(self) -> int:
        return (self.census.minimal - 1).bit_length()

    @property
    def spare_registers(self) -> list[str]:
        return [str(signal) for signal in self._spare]

    @property
    def _spare(self) -> list[Signal]:
        return [each for each in by_preference(self.machine.stored) if each in self.census.spare]

    def to_json(self) -> dict[str, object]:
        return {
            **super().to_json(),
            **{
                key: getattr(self, key)
                for key in ("registers", "minimal_registers", "spare_registers")
            },
            "state_bits": [str(signal) for signal in self.machine.stored],
            "unreachable_example": self.census.unreached,
        }

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield self.machine.reading
        yield self._headline(f" ({counted(self.registers, 'register')})")
        if not self.registers:
            yield "It has no memory: a flip-flop Q is written by its next value, as Q+ = …."
            yield "`formula --form sop` gives its shortest equations."
            return
        if self._spare:
            yield f"Can be spared: {_runs(self._spare)}. The others fix every later output."
        if self.minimal_registers < self.registers - len(self._spare):
            fewest = counted(self.minimal_registers, "register")
            yield f"With its states coded anew, {fewest} would do."
        elif not (self.minimal or self._spare):
            yield "No register can be spared, however the states are coded."
        if self.unreachable:
            example = (
                self.census.unreached and f": not {self._state(self.census.unreached)}, for one"
            )
            yield f"Only {counted(self.census.reachable, 'state')} can be reached{example or ''}."
        if self.witness:
            yield "States {} and {} can merge: no input tells them apart.".format(
                *map(self._state, self.witness)
            )
        if (self.witness or self.census.unreached) and self.registers <= _BITS_SHOWN:
            yield f"A state's bits are {_runs(self.machine.stored)}."
        yield from self._memory_lines()

    def _state(self, bits: str) -> str:
        if len(bits) <= _BITS_SHOWN:
            return bits
        ones = [signal for signal, bit in zip(self.machine.stored, bits, strict=True) if bit == "1"]
        return f"(1 only in {_runs(ones)})" if ones else "(all zeros)"


def _runs(signals: Sequence[Signal]) -> str:
    """As in `c, u[k-1] to u[k-90]`."""
    parts = []
    for _, line in groupby(signals, key=lambda signal: signal.name):
        runs: list[list[Signal]] = []
        for signal in line:
            if runs and abs(runs[-1][-1].delay - signal.delay) == 1:
                runs[-1].append(signal)
            else:
                runs.append([signal])
        parts += [f"{r[0]} to {r[-1]}" if len(r) > 2 else ", ".join(map(str, r)) for r in runs]
    return ", ".join(parts[: 2 * _PARTS_SHOWN]) + ", …" * (len(parts) > 2 * _PARTS_SHOWN)


class Length(NamedTuple):
    """What is known of one expression. One with no `form` has more than two levels."""

    form: Form | None
    written: Expression
    shortest: Expression
    """The written one, if none is shorter."""
    redundant: list[Redundant]
    exact: bool

    @property
    def minimal(self) -> bool | None:
        """None if a limit left it open. With more levels, only two-level rivals are all tried."""
        if self.redundant or self.shortest is not self.written:
            return False
        return True if self.exact or self.form is None else None

    def size(self, expression: Expression) -> str:
        literals = counted(expression.n_taps, "literal")
        terms = self.form and terms_in(expression, self.form)
        return literals if terms is None else f"{counted(terms, 'term')} and {literals}"


def _length(function: MappingFunction) -> Length:
    written = function.expression
    form = next((form for form in FORM_TITLES if terms_in(written, form) is not None), None)
    redundant = redundant_parts(written, function.dont_care)
    if form is None:
        # An irredundant formula that reads each input once needs them all.
        exact = written.n_taps == len(written.signals) and not (
            redundant or function.has_dont_cares
        )
        rivals = [written]
        for each in () if exact else FORM_TITLES:
            with suppress(LimitError):
                rivals.append(shortest_form(function, each).expression())
        rivals += [] if exact else [function.shortened().expression]
        shortest = min(rivals, key=lambda expression: expression.n_taps)
        return Length(None, written, shortest, redundant, exact)
    cover = shortest_form(function, form)
    is_shorter = (cover.terms, cover.literals) < (terms_in(written, form), written.n_taps)
    return Length(
        form, written, cover.expression() if is_shorter else written, redundant, cover.exact
    )


def _check_expressions(table: Combinational) -> "ExpressionVerdict":
    if not table.is_written:
        raise UsageError(
            f"The table has the {names_text('output', list(table.functions))}. Pick one with "
            f"--output N (output= in Python), from 0 to {len(table.functions) - 1}, or ask "
            "`formula` for the shortest form of each."
        )
    lengths = {name: _length(function) for name, function in table.functions.items()}
    answers = {length.minimal for length in lengths.values()}
    return ExpressionVerdict(
        machine=table,
        kind="combinational",
        states=1,
        minimal=False if False in answers else None if None in answers else True,
        minimal_states=1,
        witness=None,
        unreachable=0,
        definiteness=Definiteness(0),
        lengths=lengths,
    )


@dataclass(frozen=True, kw_only=True)
class ExpressionVerdict(Verdict):
    machine: Combinational = field(repr=False)
    lengths: dict[str, Length] = field(repr=False)

    @property
    def exact(self) -> bool:
        return all(length.exact for length in self.lengths.values())

    def _text(self, expression: Expression) -> str:
        return str(self.machine.signature.named(expression))

    def to_json(self) -> dict[str, object]:
        outputs = [{"name": name} | self._facts(each) for name, each in self.lengths.items()]
        own = outputs[0] if len(outputs) == 1 else {"outputs": outputs}
        return {**super().to_json(), **own}

    def _facts(self, length: Length) -> dict[str, object]:
        form, written, shortest, redundant, exact = length
        return {
            "minimal": length.minimal,
            "exact": exact,
            "form": form,
            "terms": form and terms_in(written, form),
            "literals": written.n_taps,
            "formula": self._text(shortest),
            "minimal_terms": form and terms_in(shortest, form),
            "minimal_literals": shortest.n_taps,
            "redundant_terms": [self._text(each.part) for each in redundant if not each.is_literal],
            "redundant_literals": [
                {"literal": self._text(each.part), "term": self._text(each.within or written)}
                for each in redundant
                if each.is_literal
            ],
        }

    def __str__(self) -> str:
        lines = [self.machine.reading]
        for name, length in self.lengths.items():
            first, *rest = self._lines(length)
            lines += [f"{name}: {first}" if len(self.lengths) > 1 else first, *rest]
        return "\n".join(lines)

    def _lines(self, length: Length) -> Iterator[str]:
        title = FORM_TITLES[length.form] if length.form else "formula"
        size = length.size(length.written)
        if length.minimal:
            shorter = f"no {title} is shorter" if length.exact else "no two-level form has fewer"
            yield f"Minimal: the {title} has {size}, and {shorter}."
            return
        if length.minimal is None:
            yield (
                f"Undecided: the {title} has {size}. No shorter one was found, but a limit ended "
                f"the search: raise {limits.CHART_STEPS.variable} or {limits.PRIMES.variable}."
            )
            return
        if length.shortest is length.written:
            yield f"Not minimal: the {title} has {size}."
        else:
            enough = length.size(length.shortest)
            yield f"Not minimal: the {title} has {size}, where {enough} would do:"
            yield f"  {self._text(length.shortest)}"
        for each in length.redundant[:_PARTS_SHOWN]:
            place = "" if each.within is None else f" in {self._text(each.within)}"
            noun = "literal" if each.is_literal else "term"
            yield f"The {noun} {self._text(each.part)}{place} is redundant."
        if len(length.redundant) > _PARTS_SHOWN:
            yield f"So are {len(length.redundant) - _PARTS_SHOWN:,} more, which --json lists."
        if length.shortest.n_taps and not length.redundant:
            yield "No term or literal can simply be dropped."
