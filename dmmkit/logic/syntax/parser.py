"""Formula text → `MappingFunction`. The text is only ever parsed, never evaluated."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from numbers import Integral
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedToken
from lark.lexer import Lexer

from dmmkit import limits
from dmmkit.errors import FormulaError
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.syntax.expression import Expression, joined
from dmmkit.logic.syntax.scanner import Scanner, error_at

Taps = Mapping[str, int] | str
"""The delay of each free name: `{"a": 0, "b": 1}` or `"a=0,b=1"`."""

_GRAMMAR = """
?iff: implies | iff _IFF implies
?implies: any_of | any_of _IMPLIES implies
?any_of: odd_of (_OR odd_of)*
?odd_of: all_of (_XOR all_of)*
?all_of: factor (_AND? factor)*
?factor: primed | _NOT factor -> negation
?primed: LEAF -> leaf | _OPEN iff _CLOSE | primed _PRIME -> negation
%declare LEAF _IFF _IMPLIES _OR _XOR _AND _NOT _PRIME _OPEN _CLOSE
"""


def parse(
    text: str, depth: int | None = None, start: str | None = None, taps: Taps | None = None
) -> MappingFunction:
    """Read a formula such as `u2 ^ u0 u1`, in which `u3` is the input three steps ago."""
    return MappingFunction.from_expression(parse_expression(text, taps), depth, start)


def parse_expression(text: str, taps: Taps | None = None) -> Expression:
    if not isinstance(text, str):
        raise FormulaError(f"A formula is text, not {type(text).__name__}.")
    scanner = Scanner(text, _delays(taps or {}))
    try:
        return _parser().parse(scanner)  # type: ignore[return-value]
    except UnexpectedToken as error:
        ended = error.token.type == "$END"
        position = len(text[: scanner.end].rstrip()) if ended else error.token.start_pos or 0
        found = "the formula ends" if ended else f"found {str(error.token)!r}"
        message = f"expected a tap (such as u3), 0, 1, '~' or '(', but {found}."
        raise error_at(text, position, message) from None


def _delays(taps: Taps) -> dict[str, int]:
    if isinstance(taps, str):
        pairs = re.findall(pair := r"\s*([^\s=,;]+)\s*=\s*([0-9]{1,9})\s*[,;]?", taps)
        if re.sub(pair, "", taps) or len(dict(pairs)) < len(pairs):
            raise FormulaError(f"Give each name's delay once, as in a=0,b=1; not {taps!r}.")
        taps = {name: int(delay) for name, delay in pairs}
    if not isinstance(taps, Mapping):
        raise FormulaError(f'Give each name its delay, as in {{"a": 0, "b": 1}}; not {taps!r}.')
    for name, delay in taps.items():
        if not (str(name).isidentifier() and isinstance(delay, Integral) and delay >= 0):
            raise FormulaError(f"A tap is a name and a delay of 0 or more, not {name}={delay!r}.")
        limits.DEPTH.check(int(delay) + 1, f"The tap {name} needs a window of depth {{}}")
    return {name: int(delay) for name, delay in taps.items()}


class _Scanned(Lexer):
    """Hands lark the tokens of the `Scanner` that stands in for its text."""

    def __init__(self, configuration: Any) -> None:
        pass

    def lex(self, scanner: Scanner) -> Iterator[Token]:  # type: ignore[override]
        return iter(scanner)


class _Tree(Transformer[Token, Expression]):
    def leaf(self, tokens: list[Token]) -> Expression:
        return tokens[0].value

    def negation(self, operands: list[Expression]) -> Expression:
        inner = operands[0]
        return inner.operands[0] if inner.operator == "not" else Expression("not", (inner,))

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
    return Lark(_GRAMMAR, start="iff", parser="lalr", lexer=_Scanned, transformer=_Tree())
