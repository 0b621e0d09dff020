"""Parsing the formulas of a text into expression trees. The text is never evaluated.

`FormulaText` splits a text into statements (equations and declarations), settles which words are
names, and parses each equation's right side on request. The grammar below lists the operators from
the loosest to the tightest, and lark parses it in linear time. A *tap* is a signal with a delay,
such as `u3`.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from itertools import combinations
from math import comb
from numbers import Integral

from lark import Lark, Token, Transformer, UnexpectedToken
from lark.lexer import Lexer

from dmmkit import limits
from dmmkit.errors import FormulaError
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression, joined
from dmmkit.logic.syntax.names import Vocabulary
from dmmkit.logic.syntax.numbered import numbered_names
from dmmkit.logic.syntax.scanner import KINDS, STRAY_EQUALS, Scanner
from dmmkit.logic.syntax.statements import Statement, error_at, normalized, statements

Taps = Mapping[str, int] | str
"""The delay of each free name: `{"a": 0, "b": 1}` or `"a=0,b=1"`."""

_GRAMMAR = """
?formula: iff | factor _NAND factor -> nand | factor _NOR factor -> nor
?iff: implies | iff _IFF implies
?implies: any_of | any_of _IMPLIES implies
?any_of: odd_of (_OR odd_of)*
?odd_of: all_of (_XOR all_of)*
?all_of: factor (_AND? factor)*
?factor: primed | _NOT factor -> negation
?primed: LEAF -> leaf | _OPEN formula _CLOSE | primed _PRIME -> negation
       | _MAJORITY _OPEN formula (_COMMA formula _COMMA formula)+ _CLOSE -> majority
%declare _MAJORITY _COMMA LEAF _IFF _IMPLIES _OR _XOR _AND _NAND _NOR _NOT _PRIME _OPEN _CLOSE
"""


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
        self.text, self.taps = normalized(text), _delays(taps or {})
        self.other_names = tuple(names)
        found = list(statements(self.text))
        self.equations = [each for each in found if not each.is_declaration]
        self.inputs = tuple(dict.fromkeys(name for each in found for name in each.inputs))
        """The inputs that the text declares, if it declares any; and likewise the `outputs`."""
        self.outputs = tuple(dict.fromkeys(name for each in found for name in each.outputs))
        self.registers = {each.name for each in self.equations if each.time == 1} | {*flip_flops}
        defined = [each.name for each in self.equations if each.name]
        if len(defined) == 1 and not (self.equations[-1].time or flip_flops):
            # In a lone equation the head y0 is the present y, so that it can read y3.
            defined = [re.sub(r"(?<=\D)_?0$", "", defined[0])]
        self._first_defined = defined[0] if defined else ""
        given = {*defined, *self.inputs, *self.taps, *self.other_names, *flip_flops}
        numbered = self._numbered_names(given if defined else {*given, "y"})
        self.names = Vocabulary(self.text, given | numbered, KINDS)
        self.names.guessed = bool(numbered)
        self.places: dict[Signal, int] = {}
        """The position at which each signal is first read."""
        self.timed = False
        """Whether a signal has been read with a time or a delay."""

    def _numbered_names(self, given: set[str]) -> set[str]:
        """Find the inputs whose digits are part of their names, as in `S1 I0`."""
        equations = [each for each in self.equations if not each.is_at_fixed_time]
        speaks_of_time = any(
            each.subscript and not each.time for each in equations
        )  # As y[k] does.
        if self.taps or self.inputs or speaks_of_time:
            return set()
        formulas = [self.text[each.begin : each.end] for each in equations]
        return numbered_names(formulas, given, KINDS, bool(self.registers))

    def formula(self, statement: Statement) -> Expression:
        """Parse the right side of an equation."""
        if statement.name + statement.subscript in self.taps:
            raise self.error(statement.begin - 1, STRAY_EQUALS)
        scanner = Scanner(self.names, self.taps, statement.begin, statement.end)
        try:
            expression: Expression = _parser().parse(scanner)  # type: ignore[assignment]
        except UnexpectedToken as error:
            raise self._unexpected(error, statement) from None
        for signal, position in scanner.places.items():
            self.places.setdefault(signal, position)
        self.timed |= scanner.timed
        return expression

    def _unexpected(self, error: UnexpectedToken, statement: Statement) -> FormulaError:
        ended = error.token.type == "$END"
        position = len(self.text[: statement.end].rstrip()) if ended else error.token.start_pos or 0
        found = "the formula ends" if ended else f"found {str(error.token)!r}"
        kind, expected = error.token.type, error.expected
        if kind == "_COMMA" or (kind == "_CLOSE" and "_COMMA" in expected):
            message = "a comma belongs in maj(a, b, c), which takes an odd number of operands."
        elif ("LEAF" not in expected and "_OPEN" not in expected) or (
            kind in ("_NAND", "_NOR") and "_AND" in expected
        ):
            message = (
                "nand and nor have no agreed grouping beside other operators, or in a chain. "
                "Add brackets, as in (a nand b) nand c."
            )
        else:
            message = f"expected a tap (such as u3), a name, 0, 1, '~' or '(', but {found}."
        if self.text[:position].endswith("*"):
            message += " If this is a pattern, put regex: before it."
        return self.error(position, message)

    def sole_output(self, expression: Expression) -> str:
        """Return the name of the output of a lone equation, whose right side is `expression`."""
        equation, read = self.equations[0], {name for name, _ in expression.signals}
        if equation.name:
            stem = re.sub(r"_?[0-9]+$", "", equation.name)
            if self._first_defined == stem and Signal(stem) not in self.places and {stem} < read:
                return stem  # As in `y0 = u0 ^ y3`.
            is_tap = stem != equation.name or equation.subscript.strip("_{}").isdigit()
            if (is_tap and stem in read) or (stem.lower() == "u" and not read):
                raise self.error(equation.begin - 1, STRAY_EQUALS)  # As in `u0 = u1`.
            return equation.name
        # With no head, a `y` that is only ever read with a delay is the output, fed back.
        if "y" in read and len(read) > 1 and Signal("y") not in self.places:
            return "y"
        return next(
            name for name in ("y", "f", "out", *(f"{n}_" for n in read)) if name not in read
        )

    def second_input(self) -> FormulaError:
        """Make the error for a formula that should have one input, and has more."""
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
        raise source.second_input()
    if source.places and not source.timed:
        name = next(iter(source.places)).name
        raise source.error(0, f"{name[:40]!r} has no delay. Give it one with --taps {name[:40]}=0.")
    return expression.renamed(lambda signal: Signal("", signal.delay))


def _delays(taps: Taps) -> dict[str, int]:
    """Check the user's `taps`, and return the delay of each name."""
    if isinstance(taps, str):
        pair = r"\s*([^\s=,;]+)\s*=\s*([0-9]{1,9})\s*[,;]?"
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


class _Scanned(Lexer):
    """Hands lark the tokens of the `Scanner` that stands in for its text."""

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, scanner: Scanner) -> Iterator[Token]:  # type: ignore[override]
        return iter(scanner)


class _ToExpression(Transformer[Token, Expression]):
    """Builds the tree. Lark calls the method that has the name of each rule of the grammar."""

    def leaf(self, tokens: list[Token]) -> Expression:
        return tokens[0].value

    def negation(self, operands: list[Expression]) -> Expression:
        inner = operands[0]
        return inner.operands[0] if inner.operator == "not" else Expression("not", (inner,))

    def majority(self, operands: list[Expression]) -> Expression:
        most = len(operands) // 2 + 1
        size = comb(len(operands) - 1, most - 1) * sum(each.literals for each in operands)
        limits.FORMULA_LITERALS.check(size, "Written out, this majority has {} literals")
        return joined("or", (joined("and", some) for some in combinations(operands, most)))

    def nand(self, operands: list[Expression]) -> Expression:
        return Expression("not", (joined("and", operands),))

    def nor(self, operands: list[Expression]) -> Expression:
        return Expression("not", (joined("or", operands),))

    def iff(self, operands: list[Expression]) -> Expression:
        return Expression("iff", tuple(operands))

    def implies(self, operands: list[Expression]) -> Expression:
        return Expression("implies", tuple(operands))

    def any_of(self, operands: list[Expression]) -> Expression:
        return joined("or", operands)

    def odd_of(self, operands: list[Expression]) -> Expression:
        return joined("xor", operands)

    def all_of(self, operands: list[Expression]) -> Expression:
        return joined("and", operands)


@cache
def _parser() -> Lark:
    return Lark(
        _GRAMMAR, start="formula", parser="lalr", lexer=_Scanned, transformer=_ToExpression()
    )
