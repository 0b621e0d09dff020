"""`check` on a combinational expression: is there a shorter one?

A *combinational* expression has no memory. A *literal* is one mention of an input, and `n_taps`
counts them. A *two-level* expression is a sum of products (`sop`) or a product of sums (`pos`). It
is minimal if none of the same form has fewer terms, or as many terms and fewer literals. One of
more levels passes if no part is redundant, and no two-level or `shortened` form has fewer literals.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from dmmkit import limits
from dmmkit.analysis.memory import Definiteness
from dmmkit.analysis.verdict import Verdict
from dmmkit.errors import LimitError, UsageError
from dmmkit.logic.circuit import Circuit, names_text
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.redundancy import Redundant, redundant_parts
from dmmkit.logic.signals import Signature
from dmmkit.logic.syntax.expression import Expression
from dmmkit.logic.two_level import FORM_TITLES, Form, shortest_form, terms_in
from dmmkit.support.phrases import counted

_PARTS_SHOWN = 8  # Each redundant part takes a line, so the text leaves any more to JSON.


class Length(NamedTuple):
    """What is known of one output's expression."""

    form: Form | None
    """None if the expression has more than two levels."""
    written: Expression
    shortest: Expression
    """The shortest one found, which is the written one itself if none is shorter."""
    redundant: list[Redundant]
    exact: bool
    """Whether it is proved that none is shorter than `shortest`."""
    beats_two_levels: bool = False
    """Whether it is proved that no two-level form is shorter than `shortest`."""

    @property
    def minimal(self) -> bool | None:
        """The verdict, or None if a limit left it open."""
        if self.redundant or self.shortest is not self.written:
            return False
        return True if self.exact or self.form is None else None

    def size(self, expression: Expression) -> str:
        """An expression's size in words, such as `2 terms and 4 literals`."""
        literals = counted(expression.n_taps, "literal")
        terms = self.form and terms_in(expression, self.form)
        return literals if terms is None else f"{counted(terms, 'term')} and {literals}"


def _length(function: MappingFunction) -> Length:
    """Look for a shorter expression than the one in which a function was written."""
    written = function.expression
    redundant = redundant_parts(written, function.dont_care)
    for form in FORM_TITLES:  # These are `sop` and `pos`.
        if (terms := terms_in(written, form)) is not None:  # It is written in this form.
            cover = shortest_form(function, form)
            is_shorter = (cover.terms, cover.literals) < (terms, written.n_taps)
            shortest = cover.expression() if is_shorter else written
            return Length(form, written, shortest, redundant, exact=cover.exact)
    # A formula that reads each input once and has nothing redundant needs all its literals.
    if written.n_taps == len(written.signals) and not (redundant or function.has_dont_cares):
        return Length(None, written, written, redundant, exact=True)
    covers = []
    for form in FORM_TITLES:
        with suppress(LimitError):
            covers.append(shortest_form(function, form))
    is_proved = len(covers) == len(FORM_TITLES) and all(cover.exact for cover in covers)
    rivals = [written, *(cover.expression() for cover in covers), function.shortened().expression]
    shortest = min(rivals, key=lambda expression: expression.n_taps)
    return Length(None, written, shortest, redundant, exact=False, beats_two_levels=is_proved)


def check_expressions(table: Circuit) -> "ExpressionVerdict":
    """Judge each output of a combinational function that was written as expressions."""
    if any(function.written is None for function in table.functions.values()):
        raise UsageError(
            f"The table has the {names_text('output', table.output_names)}. Pick one with "
            f"--output N (output= in Python), from 0 to {len(table.functions) - 1}, or ask "
            "`formula` for the shortest form of each."
        )
    lengths = {name: _length(function) for name, function in table.functions.items()}
    answers = {length.minimal for length in lengths.values()}
    is_undecided = None in answers and False not in answers
    return ExpressionVerdict(
        machine=table,
        kind="combinational",
        states=1,
        minimal=None if is_undecided else all(answers),
        minimal_states=1,
        definiteness=Definiteness(0),  # It needs to remember 0 past inputs.
        lengths=lengths,
    )


@dataclass(frozen=True, kw_only=True)
class ExpressionVerdict(Verdict):
    """The `Verdict` of `dmmkit.check` on the expressions of a combinational function.

    Attributes
    ----------
    lengths : dict from str to Length
        For each output, its `written` expression, the `shortest` found, and its `redundant` parts.

    Examples
    --------
    >>> verdict = dmmkit.check("F = A B + A ~B")
    >>> verdict.minimal, verdict.to_json()["formula"]
    (False, 'A')
    """

    machine: Circuit = field(repr=False)
    lengths: dict[str, Length] = field(repr=False)

    @property
    def exact(self) -> bool:
        return all(length.exact for length in self.lengths.values())

    def _text(self, expression: Expression) -> str:
        """Write an expression, whose variables are only numbered, in the names of the inputs."""
        return str(Signature.of_columns(self.machine.inputs).named(expression))

    def to_json(self) -> dict[str, object]:
        outputs = [{"name": name} | self._facts(each) for name, each in self.lengths.items()]
        own = outputs[0] if len(outputs) == 1 else {"outputs": outputs}
        return {**super().to_json(), **own}

    def _facts(self, length: Length) -> dict[str, object]:
        form, written, shortest, redundant, exact, _ = length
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

    def _lines(self) -> Iterator[str]:
        for name, length in self.lengths.items():
            first, *rest = self._output_lines(length)
            yield f"{name}: {first}" if len(self.lengths) > 1 else first
            yield from rest

    def _output_lines(self, length: Length) -> Iterator[str]:
        title = FORM_TITLES[length.form] if length.form else "formula"
        size = length.size(length.written)
        if length.minimal:
            shorter = "no shorter one was found within the limits"
            if length.exact:
                shorter = f"no {title} is shorter"
            elif length.beats_two_levels:
                shorter = "no two-level form has fewer"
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
