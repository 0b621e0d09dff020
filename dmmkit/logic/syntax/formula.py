"""Parsing the formulas of a text into expression trees. The text is never evaluated.

`FormulaText` splits a text into statements (equations and declarations), settles which words are
names, and parses each equation's right side on request. A *tap* is a signal with a delay, such as
`u3`. An equation's *head* is its left side, with a `name` and perhaps a `subscript` such as [k+1].
Its `time` is 1 if it gives a register's next value, and 0 if it gives a present value.
One that `is_at_fixed_time` gives a start value, as `y[-1] = 0` does. The keys of `KINDS` are the
spellings of the operators, such as `xor`. A `Signal` is a name and a delay, which is 0 by default.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral

from lark import UnexpectedToken

from dmmkit import limits
from dmmkit.errors import FormulaError
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression
from dmmkit.logic.syntax.grammar import expression_of, what_was_expected
from dmmkit.logic.syntax.names import Vocabulary
from dmmkit.logic.syntax.numbered import WRITTEN_TIME, numbered_names
from dmmkit.logic.syntax.scanner import KINDS, STRAY_EQUALS, Scanner
from dmmkit.logic.syntax.statements import Statement, error_at, normalized, statements

Taps = Mapping[str, int] | str
"""Names for the taps of one input, with their delays: `{"a": 0, "b": 1}` or `"a=0,b=1"`."""


class FormulaText:
    """A text's statements, and the names that they share.

    `names` are further words that are each one signal, such as the inputs of another machine.
    `flip_flops` are registers that have no equation of their own.
    """

    def __init__(
        self,
        text: str,
        taps: Taps | None = None,
        names: Iterable[str] = (),
        flip_flops: Collection[str] = (),
    ) -> None:
        if not isinstance(text, str):
            raise FormulaError(f"A formula is text, not {type(text).__name__}.")
        self.text, self.taps = normalized(text), _checked_taps(taps or {})
        self.other_names = tuple(names)
        found = list(statements(self.text))
        # A declaration lists inputs or outputs and defines no name. The rest are equations.
        self.equations = [each for each in found if each.name or not (each.inputs or each.outputs)]
        self.inputs = tuple(dict.fromkeys(name for each in found for name in each.inputs))
        """The inputs that the text declares, if it declares any; and likewise the `outputs`."""
        self.outputs = tuple(dict.fromkeys(name for each in found for name in each.outputs))
        self.registers = {each.name for each in self.equations if each.time == 1} | {*flip_flops}
        defined = [each.name for each in self.equations if each.name]
        if len(defined) == 1 and not (self.equations[-1].time or flip_flops):
            # In a lone equation the head y0 or y_0 is the present y, so that it can read y3.
            defined = [re.sub(r"(?<=\D)_?0$", "", defined[0])]
        self._first_defined = defined[0] if defined else ""
        given = {*defined, *self.inputs, *self.taps, *self.other_names, *flip_flops}
        numbered = self._numbered_names(given)
        self.names = Vocabulary(self.text, given | numbered, keywords=KINDS)
        self.names.guessed = bool(numbered)  # After a guess, answers say how the text was read.
        self.scanner = Scanner(self.names, self.taps)  # It is `timed` once it has read a delay.
        self.places = self.scanner.places
        """For each signal that has been read so far, its first position in the text."""

    @property
    def digits_became_delays(self) -> bool:
        """Whether words such as `x1` have been read as taps, though they might be whole names."""
        is_certain = self.taps or self.inputs or WRITTEN_TIME.search(self.text)
        undeclared = {name for name, _ in self.places} - self.names.given
        is_usual_input = undeclared <= {"u", "U"}  # A numbered u is always a tap.
        return self.scanner.timed and not (is_certain or is_usual_input)

    def _numbered_names(self, given: set[str]) -> set[str]:
        """Find the inputs whose digits are part of their names, as in `S1 I0`."""
        equations = [each for each in self.equations if not each.is_at_fixed_time]
        speaks_of_time = any(each.subscript and not each.time for each in equations)  # As y[k].
        if self.taps or self.inputs or speaks_of_time:
            return set()
        formulas = [self.text[each.begin : each.end] for each in equations]
        return numbered_names(formulas, given, keywords=KINDS, has_registers=bool(self.registers))

    def formula(self, statement: Statement) -> Expression:
        """Parse the right side of an equation."""
        if statement.name + statement.subscript in self.taps:  # A tap cannot be defined.
            raise self.error(statement.begin - 1, STRAY_EQUALS)
        try:
            return expression_of(self.scanner.tokens(statement.begin, statement.end))
        except UnexpectedToken as error:
            end = len(self.text[: statement.end].rstrip())
            position = end if error.token.type == "$END" else error.token.start_pos or 0
            message = what_was_expected(error)
        if self.text[:position].endswith("*"):
            message += " If this is a pattern, put regex: before it."
        raise self.error(position, message)

    def sole_output(self, expression: Expression) -> str:
        """Name the output of a lone equation, whose right side `formula` parsed to `expression`."""
        equation, read = self.equations[0], {name for name, _ in expression.signals}
        if equation.name:
            stem = re.sub(r"_?[0-9]+$", "", equation.name)  # The name without its number.
            reads_only_its_past = stem in read and Signal(stem) not in self.places
            if self._first_defined == stem and reads_only_its_past and len(read) > 1:
                return stem  # As in `y0 = u0 ^ y3`.
            is_tap = stem != equation.name or equation.subscript.strip("_{}").isdigit()
            if (is_tap and stem in read) or (stem.lower() == "u" and not read):
                raise self.error(equation.begin - 1, STRAY_EQUALS)  # As in `u0 = u1`.
            return equation.name
        # With no head, a `y` that is only ever read with a delay is the output, fed back.
        if "y" in read and len(read) > 1 and Signal("y") not in self.places:
            # Beside the papers' input u that is plain. In `x1 y1 + x2 y2` it may be an input.
            if self.digits_became_delays and "u" not in read:
                raise self.error(
                    min(place for signal, place in self.places.items() if signal.name == "y"),
                    "y may be the output, fed back, or an input. Begin with `y =` for feedback, "
                    "and otherwise with `f =` or a list of the inputs, as in `f(x1, y1) =`.",
                )
            return "y"
        candidates = "y", "f", "out", *(f"{name}_" for name in read)
        return next(name for name in candidates if name not in read)

    def second_input_error(self) -> FormulaError:
        first, *others = self.places
        second = next((each for each in others if each.name.lower() != first.name.lower()), first)
        return self.error(
            self.places[second],
            f"expected the one input, {first.name}, but found a second, {second.name}.",
        )

    def error(self, position: int, message: str) -> FormulaError:
        return error_at(self.text, position, message)


def parse_expression(text: str, taps: Taps | None = None) -> Expression:
    """Parse one formula in the taps of one input. The input's name is dropped."""
    source = FormulaText(text, taps)
    if len(source.equations) != 1:
        raise source.error(0, "expected one formula.")
    expression = source.formula(source.equations[0])
    if len({name.lower() for name, _ in source.places}) > 1:
        raise source.second_input_error()
    if source.places and not source.scanner.timed:
        name = next(iter(source.places)).name
        raise source.error(0, f"{name[:40]!r} has no delay. Give it one with --taps {name[:40]}=0.")
    return expression.renamed(lambda signal: Signal("", signal.delay))


def _checked_taps(taps: Taps) -> dict[str, int]:
    if isinstance(taps, str):
        pair = r"\s*([^\s=,;]+)\s*=\s*([0-9]{1,9})\s*[,;]?"  # A name, "=" and a delay.
        pairs = re.findall(pair, taps)
        if re.sub(pair, "", taps) or len(dict(pairs)) < len(pairs):
            raise FormulaError(f"Give each name's delay once, as in a=0,b=1; not {taps!r}.")
        taps = {name: int(delay) for name, delay in pairs}
    if not isinstance(taps, Mapping):
        raise FormulaError(f'Give each name its delay, as in {{"a": 0, "b": 1}}; not {taps!r}.')
    owners: dict[int, str] = {}
    for name, delay in taps.items():
        if not (str(name).isidentifier() and isinstance(delay, Integral) and delay >= 0):
            raise FormulaError(f"A tap is a name and a delay of 0 or more, not {name}={delay!r}.")
        limits.DEPTH.check(int(delay) + 1, f"The tap {name} needs a window of depth {{}}")
        if (owner := owners.setdefault(int(delay), name)) != name:
            raise FormulaError(
                f"{owner} and {name} both have the delay {delay}, which would make them one "
                "signal. For separate inputs, leave out --taps."
            )
    return {name: delay for delay, name in owners.items()}
