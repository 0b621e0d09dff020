"""Writing a condition in Verilog's signs, as in `go & (~ack | (count == 9))`.

A condition is a binary decision diagram (`Bdd`) whose variables are numbered, and `variables` has
the text of each. Where `free` is 1 the variables cannot occur together, so a formula may have
either value there. A *literal* is a variable or its complement. A *product* is an `and` of those.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Literal

from dmmkit.automata.design import outside_brackets
from dmmkit.errors import LimitError
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.shorten import short_expression, sum_of_products
from dmmkit.logic.syntax.expression import Expression, joined, literal

_MOST_LITERALS = 60  # A formula with more could not be read, even as a footnote.
_MOST_BEFORE_FACTORING = 2000  # A sum of products with more literals seldom factors to so few.
_BIT = re.compile(r"~?([\w.]+)\[([0-9]+)\]")  # A bit of a word, or its complement.
_FEWEST_BITS_OF_NUMBER = 3  # Two bits are as quickly read one by one.
_SIGNS = {"and": " & ", "or": " | ", "xor": " ^ ", "iff": " == "}
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_SHIFTS = "<<", ">>", "<<<", ">>>"

_Operator = Literal["and", "or"]
_Product = Sequence[tuple[int, bool]]
"""For each literal, the number of its variable and whether it is not complemented."""


def cubes_text(cubes: Iterable[str], signals: Sequence[str]) -> str:
    """Write the condition under which named input bits match one of some patterns like `1-0`."""
    # `bdd.cube` takes variable 0 from the last digit, whereas here the first digit is variable 0.
    function = bdd.combine("or", (bdd.cube(cube[::-1]) for cube in cubes))
    return "always" if function.valid() else condition_text(function, signals, bdd.constant(False))


def condition_text(function: Bdd, variables: Sequence[str], free: Bdd) -> str:
    """Write a condition. Of one that is too long, write the literals that it needs: `go & …`."""
    if (formula := short_formula(function, free)) is not None:
        return formula_text(formula, variables)
    needed = [formula_text(n, variables) for n in _needed_literals(bdd.without(function, free))]
    return " & ".join([*map(_as_operand, needed[:_MOST_LITERALS]), "…"])


def short_formula(function: Bdd, free: Bdd) -> Expression | None:
    """Find a formula that is short enough to read, or return None."""
    ones, zeros, found = bdd.without(function, free), ~(function | free), []
    with suppress(LimitError):
        found.append(short_expression(function, _MOST_LITERALS, free))
        # That search may write `n == 2` as `n != 0 & n != 1`, so each needed test is tried in turn.
        for needed in _needed_literals(ones):
            if needed.operator != "not" and needed.signal not in found[0].signals:
                rest = short_expression(function, _MOST_LITERALS, free | ~needed.to_bdd())
                found.append(
                    needed if rest.operator == "constant" else joined("and", [rest, needed])
                )
    if not found or found[0].literals > len(found[0].signals):  # A variable is written twice.
        for lower, upper, is_complement in (ones, ~zeros, False), (zeros, ~ones, True):
            with suppress(LimitError):
                if products := sum_of_products(lower, _MOST_BEFORE_FACTORING, upper=upper):
                    found.append(_factored(products, is_complement))
    short = [formula for formula in found if formula.literals <= _MOST_LITERALS]
    return min(short, key=lambda formula: formula.literals, default=None)


def _needed_literals(function: Bdd) -> list[Expression]:
    """The literals that hold wherever a function does."""
    numbers = sorted(bdd.node_table(function).delays)  # These are the variables that it reads.
    literals = (literal(number, sign) for number in numbers for sign in (True, False))
    return [each for each in literals if function.imp(each.to_bdd()).valid()]


def _factored(products: Sequence[_Product], is_complement: bool) -> Expression:
    """Write a sum of products, or its complement, with the commonest literal taken out each time.

    So `a b + a c + d` becomes `a (b + c) + d`. By De Morgan's laws, the complement is the same tree
    with `and` and `or` exchanged and each literal negated.
    """
    times: _Operator = "or" if is_complement else "and"
    plus: _Operator = "and" if is_complement else "or"
    terms = []
    while products:
        if not all(products):  # An empty product is always true, and so is the whole sum.
            return joined(times, [])
        [(common, _)] = Counter(each for product in products for each in product).most_common(1)
        quotients = [[each for each in p if each != common] for p in products if common in p]
        number, sign = common
        factors = [literal(number, sign != is_complement)]
        if all(quotients):
            factors.append(_factored(quotients, is_complement))
        terms.append(joined(times, factors))
        products = [product for product in products if common not in product]
    return joined(plus, terms)


def formula_text(formula: Expression, variables: Sequence[str]) -> str:
    def write(node: Expression, operands: list[str]) -> str:
        if not operands:  # The leaf is a variable, which is called a tap, or else a constant.
            return variables[node.value] if node.operator == "tap" else str(node.value)
        if node.operator == "not":
            return _negated(operands[0])
        if node.operator in ("and", "or"):
            operands = _with_numbers(operands, variables, is_product=node.operator == "and")
        if len(operands) == 1:
            return operands[0]
        return _SIGNS[node.operator].join(map(_as_operand, operands))

    return formula.fold(write)


def _with_numbers(terms: list[str], variables: Sequence[str], is_product: bool) -> list[str]:
    """Write neighbouring bits of a word as one comparison: `n[2] & ~n[1] & n[0]` is `n[2:0] == 5`.

    In a sum, the same bits with each sign turned round give `n[2:0] != 5`.
    """
    term_of = defaultdict[str, dict[int, str]](dict)
    for term in terms:
        if bit := _BIT.fullmatch(term):
            term_of[bit[1]][int(bit[2])] = term
    for word, by_index in term_of.items():
        indices = range(min(by_index), max(by_index) + 1)
        if len(by_index) == len(indices) >= _FEWEST_BITS_OF_NUMBER:
            lowest, highest = (variables.index(f"{word}[{indices[end]}]") for end in (0, -1))
            if highest < lowest:  # The variables of a word begin with its most significant bit.
                indices = indices[::-1]
            bits = [by_index[index] for index in indices]
            digits = "".join("0" if bit.startswith("~") == is_product else "1" for bit in bits)
            sign = "==" if is_product else "!="
            comparison = f"{word}[{indices[0]}:{indices[-1]}] {sign} {int(digits, 2)}"
            terms = [*(term for term in terms if term not in bits), comparison]
    return terms


def _negated(text: str) -> str:
    """Negate a text. A lone comparison gets the opposite sign, so `n == 3` becomes `n != 3`."""
    outside = outside_brackets(text)  # Each character inside brackets becomes an underscore.
    signs = [found for found in re.finditer("[=<>!]+", outside) if found[0] not in _SHIFTS]
    # These operators bind more loosely than a comparison, which would then not be the whole text.
    if len(signs) == 1 and signs[0][0] in _OPPOSITES and set(outside).isdisjoint("&|^?"):
        return f"{text[: signs[0].start()]}{_OPPOSITES[signs[0][0]]}{text[signs[0].end() :]}"
    return f"~{_as_operand(text)}"


def _as_operand(text: str) -> str:
    """Bracket a text if it has an operator outside its own brackets, but for a leading ~ or -."""
    bare = re.sub(r"\)@\S+$", ")", text)  # A quotation may be marked with its file and line.
    outside = outside_brackets(bare).removeprefix("~").removeprefix("-")
    return text if set(outside).isdisjoint(" =<>!&|^~?+-*%") else f"({text})"
