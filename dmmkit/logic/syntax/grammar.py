"""The grammar of a Boolean formula, by which lark turns its tokens into a tree in linear time.

The rules go from the loosest operator to the tightest. A `LEAF` is a signal or a constant, and its
token's value is its `Expression`. Lark drops the tokens whose kinds begin with `_`, and skips a
rule marked `?` when it has just one operand.
"""

from collections.abc import Iterable
from functools import cache, partial
from itertools import combinations
from math import comb
from types import SimpleNamespace

from lark import Lark, Token, UnexpectedToken

from dmmkit import limits
from dmmkit.logic.syntax.expression import Expression, joined, negated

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


def expression_of(tokens: Iterable[Token]) -> Expression:
    """Parse the tokens of one formula, or raise `UnexpectedToken`."""
    parser = _parser().parse_interactive("")
    for token in tokens:
        parser.feed_token(token)
    return parser.feed_eof()


def what_was_expected(error: UnexpectedToken) -> str:
    kind, expected = error.token.type, error.expected
    if kind == "_COMMA" or (kind == "_CLOSE" and "_COMMA" in expected):
        return "a comma belongs in maj(a, b, c), which takes an odd number of operands."
    follows_nand = expected.isdisjoint(("LEAF", "_OPEN"))  # Only there may no factor come next.
    if follows_nand or (kind in ("_NAND", "_NOR") and "_AND" in expected):
        return (
            "nand and nor have no agreed grouping beside other operators, or in a chain. "
            "Add brackets, as in (a nand b) nand c."
        )
    found = "the formula ends" if kind == "$END" else f"found {str(error.token)!r}"
    return f"expected a tap (such as u3), a name, 0, 1, '~' or '(', but {found}."


def _majority(operands: list[Expression]) -> Expression:
    """Write a majority as a sum, with a product for each choice of just over half its operands."""
    most = len(operands) // 2 + 1
    copies = comb(len(operands) - 1, most - 1)  # Each operand is in so many products.
    size = copies * sum(each.literals for each in operands)  # A constant counts as a literal.
    limits.FORMULA_LITERALS.check(size, "Written out, this majority has {} literals")
    return joined("or", (joined("and", some) for some in combinations(operands, most)))


@cache
def _parser() -> Lark:
    builders = SimpleNamespace(  # Lark calls the one that has a rule's name, on its operands.
        leaf=lambda tokens: tokens[0].value,
        negation=lambda operands: negated(operands[0]),
        majority=_majority,
        nand=lambda operands: negated(joined("and", operands)),
        nor=lambda operands: negated(joined("or", operands)),
        iff=lambda operands: Expression("iff", tuple(operands)),
        implies=lambda operands: Expression("implies", tuple(operands)),
        any_of=partial(joined, "or"),
        odd_of=partial(joined, "xor"),
        all_of=partial(joined, "and"),
    )
    return Lark(_GRAMMAR, start="formula", parser="lalr", lexer="basic", transformer=builders)
