"""Regular expressions under construction, which are simplified as they are put together.

A *term* is an expression with its text. Two terms are equal if their texts are, and every choice
between two spellings is made by their real lengths. `Syntax` has the three operations: `then`
concatenates, `either` unites and `star` repeats. They gather `a a*` into a power, and factor
`ab + ac` into `a(b + c)` where that is no longer.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import reduce
from itertools import groupby
from math import inf
from typing import NamedTuple

from dmmkit.data import ranges
from dmmkit.data.ranges import Ranges


class Binding(IntEnum):
    """How tightly a text's outermost operator binds."""

    UNION = 0
    CONCATENATION = 1
    REPEAT = 2
    ATOM = 3


class Spelled(NamedTuple):
    text: str
    binding: Binding

    def as_operand(self, binding: Binding) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


class Power(NamedTuple):
    """From `least` to `most` repeats of `base`. `most` may be infinite."""

    base: "Term"
    least: int
    most: float


@dataclass(frozen=True)
class Term:
    """An expression with its text.

    It is `nullable` if it matches the empty word. If it is just a set of characters, such as
    `[a-c]`, those are its `members`.
    """

    spelled: Spelled
    nullable: bool = field(compare=False)
    members: Ranges = field(default=(), compare=False)
    _factors: tuple["Term", ...] | None = field(default=None, compare=False, repr=False)
    _options: tuple["Term", ...] | None = field(default=None, compare=False, repr=False)
    _power: Power | None = field(default=None, compare=False, repr=False)

    @property
    def size(self) -> int:
        return len(self.spelled.text)

    # Any term can be seen as a concatenation, as a union and as a power, if only of itself.

    @property
    def factors(self) -> tuple["Term", ...]:
        return (self,) if self._factors is None else self._factors

    @property
    def options(self) -> tuple["Term", ...]:
        return self._options or (self,)

    @property
    def power(self) -> Power:
        return self._power or Power(self, 1, 1)


class Syntax(ABC):
    """The operations on terms. A subclass says how they are spelled."""

    union_sign: str
    no_word: str  # The pattern that matches nothing.
    empty_word: str  # The pattern that matches only the empty word.

    def __init__(self) -> None:
        self.empty = Term(Spelled(self.empty_word, Binding.ATOM), nullable=True, _factors=())

    @abstractmethod
    def spell_set(self, members: Ranges) -> Spelled: ...

    @abstractmethod
    def spell_power(self, base: Spelled, least: int, most: float) -> Spelled: ...

    def one_of(self, members: Ranges) -> Term:
        return Term(self.spell_set(members), nullable=False, members=members)

    def then(self, *terms: Term) -> Term:
        factors = tuple(factor for term in terms for factor in term.factors)
        if len(factors) < 2:
            return factors[0] if factors else self.empty
        powers = _powers(factors)
        parts = [self._spell(power) for power in powers]
        nullable = all(factor.nullable for factor in factors)
        if len(parts) == 1:
            return Term(parts[0], nullable, _factors=factors, _power=powers[0])
        text = "".join(part.as_operand(Binding.CONCATENATION) for part in parts)
        return Term(Spelled(text, Binding.CONCATENATION), nullable, _factors=factors)

    def star(self, term: Term) -> Term:
        options = [inner for option in term.options for inner in _under_star(option)]
        return self._raised(Power(reduce(self.either, options), 0, inf)) if options else self.empty

    def either(self, first: Term, second: Term) -> Term:
        options = [option for option in first.options if option != self.empty]
        for option in second.options:
            if option != self.empty:
                self._add(option, options)
        if not options:
            return self.empty
        union = self._union(options)
        if union.nullable or not (first.nullable or second.nullable):
            return union
        base, least, most = union.power  # The empty word must be added: `a+` becomes `a*`.
        power = Power(base, 0, most) if least == 1 else Power(union, 0, 1)
        return replace(self._raised(power), _options=(*options, self.empty))

    def _add(self, new: Term, options: list[Term]) -> None:
        """Add a term to a union's options, merged with an old one if that is no longer."""
        for at, old in enumerate(options):
            merged = self._merged(old, new)
            # Merging saves the union's sign, and its two brackets too if one option is left.
            saved = len("(+)") if len(options) == 1 else len("+")
            if merged and merged.size <= old.size + new.size + saved:
                del options[at]
                return self._add(merged, options)
        options.append(new)

    def _merged(self, first: Term, second: Term) -> Term | None:
        """The union of two terms as one, if they have something in common."""
        if first == second:
            return first
        if first.members and second.members:
            return self.one_of(ranges.joined(first.members + second.members))
        low, high = sorted((first.power, second.power), key=lambda power: power.least)
        if low.base == high.base and high.least <= low.most + 1:  # Their counts make one range.
            return self._raised(low._replace(most=max(low.most, high.most)))
        ours, theirs = first.factors, second.factors
        # Factor out what both begin with, and what both end with.
        head = _shared(ours, theirs)
        tail = _shared(ours[head:][::-1], theirs[head:][::-1])
        if not head + tail:
            return None
        middles = (self.then(*each[head : len(each) - tail]) for each in (ours, theirs))
        return self.then(*ours[:head], self.either(*middles), *ours[len(ours) - tail :])

    def _union(self, options: list[Term]) -> Term:
        if len(options) == 1:
            return options[0]
        texts = sorted(sorted(option.spelled.text for option in options), key=len)
        nullable = any(option.nullable for option in options)
        spelled = Spelled(self.union_sign.join(texts), Binding.UNION)
        return Term(spelled, nullable, _options=tuple(options))

    def _raised(self, power: Power) -> Term:
        return Term(self._spell(power), power.base.nullable or not power.least, _power=power)

    def _spell(self, power: Power) -> Spelled:
        base, least, most = power
        return base.spelled if least == most == 1 else self.spell_power(base.spelled, least, most)


def _powers(factors: tuple[Term, ...]) -> list[Power]:
    """The factors, with neighbours of one base gathered: `a a*` and `ab (ab)*` are one power."""
    powers: list[Power] = []
    at = 0
    while at < len(factors):
        base, least, most = factors[at].power
        at += 1
        width, copies = len(base.factors), 0
        if width > 1:  # Take in the written-out copies of the base before and after the power.
            while powers[-width:] == [factor.power for factor in base.factors]:
                del powers[-width:]
                copies += 1
            while factors[at : at + width] == base.factors:
                at, copies = at + width, copies + 1
        powers.append(Power(base, least + copies, most + copies))
    runs = ((base, list(run)) for base, run in groupby(powers, lambda power: power.base))
    return [Power(base, sum(p.least for p in run), sum(p.most for p in run)) for base, run in runs]


def _under_star(term: Term) -> Iterable[Term]:
    """Find simpler terms whose union has the same star: `(a* b?)*` is `(a + b)*`."""
    base, least, _ = term.power
    if base is not term and least <= 1:
        return [inner for option in base.options for inner in _under_star(option)]
    if term.nullable and len(term.factors) != 1:
        return [inner for factor in term.factors for inner in _under_star(factor)]
    return [term]


def _shared(first: Sequence[Term], second: Sequence[Term]) -> int:
    """The length of the longest prefix that two sequences share."""
    shorter = min(len(first), len(second))
    return next((at for at in range(shorter) if first[at] != second[at]), shorter)
