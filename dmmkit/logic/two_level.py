"""Shortest sums of products and products of sums: the fewest terms, and then the fewest literals.

This is the Quine–McCluskey method on binary decision diagrams (BDDs): list the *primes*, which are
the terms that can lose no literal, take the *essential* ones, which alone cover some input, and
choose a least cover of what they leave. The problem is NP-hard, so at a limit the result is a cover
from which no term can be dropped, and it is marked as not exact.

A term is written as a *cube*, such as `1-0`: the value that it needs of each variable, or a dash
for either. A product of sums is found by covering the function's zeros. By De Morgan's laws, a sum
of products is also two levels of NAND gates, and a product of sums two levels of NOR gates.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from dmmkit import limits
from dmmkit.errors import LimitError
from dmmkit.logic import bdd, primes
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.covering import least_cover
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.primes import Product
from dmmkit.logic.shorten import sum_of_products
from dmmkit.logic.syntax.expression import Expression, joined, literal, negated
from dmmkit.support.bit_sets import set_bits

Form = Literal["sop", "pos", "nand", "nor"]
BASIC_FORMS: dict[Form, Form] = {"sop": "sop", "pos": "pos", "nand": "sop", "nor": "pos"}
"""For each form, the one that has the same terms."""
FORM_TITLES: dict[Form, str] = {"sop": "sum of products", "pos": "product of sums"}
"""The two forms of AND and OR gates."""
# The exact method gets only this share of the limit on work, as there is a cover to fall back on.
_CHART_SHARE = 1 / 4
# Terms are sorted as people write them: those with A, then those with ~A, then those with neither.
_READING_ORDER = str.maketrans("10-", "abc")


class TwoLevel(NamedTuple):
    """The terms of a two-level form."""

    cubes: tuple[str, ...]
    """The cubes that cover the function's ones or, for sums, its zeros. Variable 0 comes last."""
    exact: bool
    """Whether it is proved that no other is shorter."""
    form: Form = "sop"

    @property
    def terms(self) -> int:
        return len(self.cubes)

    @property
    def literals(self) -> int:
        return sum(len(cube) - cube.count("-") for cube in self.cubes)

    @property
    def title(self) -> str:
        return FORM_TITLES.get(self.form, f"two-level {self.form.upper()} form")

    def expression(self) -> Expression:
        is_sum = BASIC_FORMS[self.form] == "sop"
        inner: Literal["and", "or"] = "and" if is_sum else "or"

        def term(cube: str) -> Expression:
            # A sum is 0 on its cube, so its literals are the opposite of the cube's digits.
            plain = "1" if is_sum else "0"
            digits = zip(reversed(range(len(cube))), cube, strict=True)
            return joined(inner, (literal(n, positive=d == plain) for n, d in digits if d != "-"))

        terms = list(map(term, self.cubes))
        if self.form in ("sop", "pos") or self.literals < 2:
            return joined("or" if is_sum else "and", terms)
        return Expression("not", (joined(inner, map(negated, terms)),))


def terms_in(expression: Expression, form: Form) -> int | None:
    """Count an expression's terms, or return None if it is not of this form, `sop` or `pos`."""
    outer, inner = ("or", "and") if form == "sop" else ("and", "or")
    if expression.operator == "constant":
        empty_value = 0 if form == "sop" else 1  # The other constant is one term with no literal.
        return 0 if expression.value == empty_value else 1
    terms = expression.operands if expression.operator == outer else (expression,)
    for term in terms:
        factors = term.operands if term.operator == inner else [term]
        if not all(factor.is_literal for factor in factors):
            return None
    return len(terms)


@bdd.limited()
def shortest_form(function: MappingFunction, form: Form = "sop") -> TwoLevel:
    """Find a shortest form of a function. Its don't-cares may be covered or not."""
    ones = function.root if BASIC_FORMS[form] == "sop" else ~function.root
    return shortest_cover(ones, function.dont_care, function.depth)._replace(form=form)


@bdd.limited()
def shortest_cover(ones: Bdd, free: Bdd | None, width: int) -> TwoLevel:
    """Find cubes of `width` variables that cover the `ones`, and may cover the `free` rows."""
    lower, upper = (ones, ones) if free is None else (ones & ~free, ones | free)
    if not lower.satisfiable():
        return TwoLevel((), exact=True)
    try:
        products, exact = _from_primes(lower, upper)
    except LimitError:
        # This cover needs no list of the primes. Each of its literals is a variable and a value.
        terms = sum_of_products(lower, limits.FORMULA_LITERALS.value, upper)
        if terms is None:
            message = "The two-level form has too many literals"
            raise limits.FORMULA_LITERALS.error(message) from None
        products = [sum(1 << (2 * variable + value) for variable, value in each) for each in terms]
        exact = False
    return TwoLevel(_cubes(products, width), exact)


@bdd.limited()
def prime_cubes(ones: Bdd, width: int) -> tuple[str, ...]:
    """List all the prime implicants of a function of `width` variables."""
    return _cubes(primes.prime_implicants(ones, bdd.Work("Listing prime implicants")), width)


def _cubes(products: Iterable[Product], width: int) -> tuple[str, ...]:
    """Write products as cubes. A product has the bit `2 * variable + value` for each literal."""
    cubes = []
    for product in products:
        digits = ["-"] * width
        for bit in set_bits(product):
            variable, value = divmod(bit, 2)
            digits[-1 - variable] = str(value)
        cubes.append("".join(digits))
    return tuple(sorted(cubes, key=lambda cube: cube.translate(_READING_ORDER)))


def _from_primes(lower: Bdd, upper: Bdd) -> tuple[list[Product], bool]:
    """Choose among the primes of `upper` to cover `lower`. Some shortest cover has only primes."""
    work = bdd.Work("Listing prime implicants", _CHART_SHARE)
    candidates = primes.prime_implicants(upper, work)
    needed, left = primes.essential(lower, candidates, work)
    candidates = sorted(set(candidates).difference(needed))
    costs = [prime.bit_count() for prime in candidates]
    chosen, exact = least_cover(primes.chart(left, candidates, work), costs)
    return needed + [candidates[column] for column in chosen], exact
