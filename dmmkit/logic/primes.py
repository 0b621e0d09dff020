"""The prime implicants of a function, and the chart of which of them cover which of its ones.

An *implicant* is a product of literals that is 1 only where the function is, and it is *prime* if
no literal can be dropped. Functions are binary decision diagrams (BDDs) whose variables, called
taps, are numbered by their delay. No truth table is listed, but the primes can be exponentially
many, so their number and the work are limited.
"""

from collections.abc import Iterator, Sequence

from dmmkit import limits
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.recursion import Steps, recursion

Product = int
"""Bit `2 * delay + value` is set where the product needs that tap to have that value."""


def members(mask: int) -> Iterator[int]:
    """Yield the positions of the set bits, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def product_bdd(product: Product) -> Bdd:
    node = bdd.constant(True)
    for bit in members(product):
        delay, value = divmod(bit, 2)
        node = (bdd.tap(delay) if value else ~bdd.tap(delay)) & node
    return node


def prime_implicants(root: Bdd, work: bdd.Work) -> list[Product]:
    """List the primes, from the two *cofactors*: the function with its top variable 0, and 1.

    The primes without that variable are those of the cofactors' conjunction. Each other prime of a
    cofactor becomes one of the function once the variable's literal is added.
    """
    known = {bdd.constant(False): frozenset[Product](), bdd.constant(True): frozenset([0])}
    most = limits.PRIMES.value

    def primes(node: Bdd) -> Steps[frozenset[Product]]:
        """Each `yield` is a recursive call, which `recursion` runs without Python's stack."""
        if node not in known:
            delay = bdd.top_delay(node)
            cofactors = bdd.split(node, delay)
            shared = yield primes(cofactors[0] & cofactors[1])
            found = set(shared)
            for value, cofactor in enumerate(cofactors):
                own = (yield primes(cofactor)) - shared
                found.update(product | 1 << (2 * delay + value) for product in own)
            if len(found) > most:
                raise limits.PRIMES.error("The function has too many prime implicants")
            work.spend(4 * bdd.STEP + 2 * len(found))  # Three calls, a conjunction and the sets.
            known[node] = frozenset(found)
        return known[node]

    return sorted(recursion(primes(root)))


def essential(ones: Bdd, primes: Sequence[Product], work: bdd.Work) -> tuple[list[Product], Bdd]:
    """Return the primes that alone cover one of the `ones`, and the ones that they leave over.

    There must be at least one prime.
    """
    nodes = [product_bdd(prime) for prime in primes]
    work.spend(bdd.STEP * sum(prime.bit_count() for prime in primes))
    # For each group of primes, the inputs that they cover, and those that they cover twice.
    groups = [(node, bdd.constant(False)) for node in nodes]
    while len(groups) > 1:
        joined = [
            (work.made(once | other), work.made(once & other | twice | other_twice))
            for (once, twice), (other, other_twice) in zip(groups[::2], groups[1::2], strict=False)
        ]
        groups = joined + groups[2 * len(joined) :]
    _, covered_twice = groups[0]
    alone = ones & ~covered_twice
    found = {p: node for p, node in zip(primes, nodes, strict=True) if (node & alone).satisfiable()}
    return list(found), ones & ~bdd.combine("or", found.values(), work)


def chart(ones: Bdd, primes: Sequence[Product], work: bdd.Work) -> list[int]:
    """Return the chart's distinct rows. A row marks the primes that cover one of the `ones`.

    The truth table is split on one variable at a time. A part of it is described by its BDD node
    and the primes that still fit it, and parts with the same description are followed only once.
    """
    needing: dict[int, int] = {}  # For each literal, the primes that have it.
    for column, prime in enumerate(primes):
        for bit in members(prime):
            needing[bit] = needing.get(bit, 0) | 1 << column
    table = bdd.node_table(ones)
    delays = {bit // 2 for bit in needing} | table.delays
    reached = {(table.root, (1 << len(primes)) - 1)} if table.root else set()
    for delay in sorted(delays, reverse=True):
        work.spend(len(reached) * (bdd.STEP + len(primes) // 64))  # A mask has this many words.
        # For each value of this variable, the primes that do not need the other value.
        kept = [~needing.get(2 * delay + 1 - value, 0) for value in (0, 1)]
        parts, reached = reached, set()
        for node, fitting in parts:
            node_delay, low, high = table.rows[node]
            children = (low, high) if node_delay == delay else (node, node)
            for child, mask in zip(children, kept, strict=True):
                if child:  # Node 0 is the constant 0, which needs no cover.
                    reached.add((child, fitting & mask))
    return sorted(fitting for _, fitting in reached)
