"""`Divergence`: what `compare` says of two automata that give each string a probability.

The Kullback–Leibler (KL) divergence says how far one distribution is from another. It is not
symmetric, so both directions are given. An automaton's *plain* form is the acceptor of the strings
that it allows, with no probabilities.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from dmmkit.analysis.comparison import Comparison
from dmmkit.automata.probabilistic import ProbabilisticAutomaton
from dmmkit.automata.visits import divergence

_ROUNDING = 1e-12  # A smaller divergence comes from rounding the probabilities.


@dataclass(frozen=True)
class Divergence(Comparison):
    """The distance between two probabilistic automata, and the `Comparison` of their plain ones.

    It adds `kl_divergence` and `reverse_kl_divergence`, in nats, to the attributes of that class.

    Examples
    --------
    >>> short, long = (dmmkit.ProbabilisticAutomaton([[0]], [[p, 1 - p]]) for p in (0.5, 0.75))
    >>> round(dmmkit.compare(short, long).kl_divergence, 4)
    0.2877
    """

    first: ProbabilisticAutomaton = field(repr=False)
    second: ProbabilisticAutomaton = field(repr=False)

    @cached_property
    def kl_divergence(self) -> float:
        """The mean of ln(first(s) / second(s)) over the first's strings; per symbol if endless."""
        return divergence(self.first, self.second)

    @cached_property
    def reverse_kl_divergence(self) -> float:
        """The same with the two machines swapped."""
        return divergence(self.second, self.first)

    @property
    def equivalent(self) -> bool:
        """Whether they give every string the same probability, and allow the same strings."""
        is_near = self.counterexample is None and self.kl_divergence < _ROUNDING
        return is_near and self.reverse_kl_divergence < _ROUNDING

    def to_json(self) -> dict[str, object]:
        both = {key: getattr(self, key) for key in ("kl_divergence", "reverse_kl_divergence")}
        finite = {key: value if math.isfinite(value) else "Infinity" for key, value in both.items()}
        return super().to_json() | {"read_as": self.read_as or None} | finite

    def _lines(self) -> Iterator[str]:
        yield self.read_as
        if self.equivalent:
            yield "They give every string the same probability."
            return
        yield "They differ. The Kullback–Leibler divergence is:"
        for value, machine, (source, other) in (
            (self.kl_divergence, self.first, self.titles),
            (self.reverse_kl_divergence, self.second, self.titles[::-1]),
        ):
            # A machine that never stops gives endless strings, which diverge at a rate.
            size = f"{value:.4g} nats for each {'string' if machine.stops else 'symbol'}"
            if math.isinf(value):
                size = f"infinite, since {other} rules some out,"
            yield f"  {size} on the strings of {source}."
