"""The prime implicants of a function, and the chart of which of them cover which rows."""

from collections.abc import Iterator, Sequence

from dmmkit import limits
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.shorten import Steps, recursion

Product = int
"""Bit `2 * delay + value` is set where the product needs that tap to have that value."""


def members(mask: int) -> Iterator[int]:
    """The positions of the set bits, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def product_bdd(product: Product) -> Bdd:
    node = bdd.constant(True)
    for bit in members(product):
        node = (bdd.tap(bit // 2) if bit % 2 else ~bdd.tap(bit // 2)) & node
    return node


def prime_implicants(root: Bdd, work: bdd.Work) -> list[Product]:
    """A prime lacks the top tap, or else is a prime of one cofactor and not of their product."""
    known = {bdd.constant(False): frozenset[Product](), bdd.constant(True): frozenset([0])}
    most = limits.PRIMES.value

    def primes(node: Bdd) -> Steps[frozenset[Product]]:
        if node not in known:
            delay = bdd.top_delay(node)
            cofactors = bdd.split(node, delay)
            shared = yield primes(cofactors[0] & cofactors[1])
            found = set(shared)
            for value, cofactor in enumerate(cofactors):
                own = (yield primes(cofactor)) - shared
                found.update(product | 1 << 2 * delay + value for product in own)
            if len(found) > most:
                raise limits.PRIMES.error("The function has too many prime implicants")
            work.spend(4 * bdd.STEP + 2 * len(found))
            known[node] = frozenset(found)
        return known[node]

    return sorted(recursion(primes(root)))


def essential(ones: Bdd, primes: Sequence[Product], work: bdd.Work) -> tuple[list[Product], Bdd]:
    """The primes that alone cover one of the `ones`, and the ones that they leave."""
    nodes = [product_bdd(prime) for prime in primes]
    work.spend(bdd.STEP * sum(prime.bit_count() for prime in primes))
    # For each group of primes, the rows that they cover, and those that they cover twice.
    groups = [(node, bdd.constant(False)) for node in nodes]
    while len(groups) > 1:
        joined = [
            (work.made(once | other), work.made(once & other | twice | other_twice))
            for (once, twice), (other, other_twice) in zip(groups[::2], groups[1::2], strict=False)
        ]
        groups = joined + groups[2 * len(joined) :]
    lonely = ones & ~groups[0][1]
    found = {
        p: node for p, node in zip(primes, nodes, strict=True) if (node & lonely).satisfiable()
    }
    return list(found), ones & ~bdd.combine("or", found.values(), work)


def chart(ones: Bdd, primes: Sequence[Product], work: bdd.Work) -> list[int]:
    """The distinct sets of primes, as masks, that cover some one of the `ones`.

    The rows are split tap by tap, and those that are alike from there on are followed once.
    """
    needing: dict[int, int] = {}
    for column, prime in enumerate(primes):
        for bit in members(prime):
            needing[bit] = needing.get(bit, 0) | 1 << column
    table = bdd.node_table(ones)
    delays = {bit // 2 for bit in needing} | table.delays
    reached = {(table.root, (1 << len(primes)) - 1)} if table.root else set()
    for delay in sorted(delays, reverse=True):
        work.spend(len(reached) * (bdd.STEP + len(primes) // 64))
        kept = [~needing.get(2 * delay + 1 - value, 0) for value in (0, 1)]
        reached = {
            (child, alive & kept[value])
            for row, alive in reached
            for value in (0, 1)
            if (child := table.rows[row][1 + value] if table.rows[row][0] == delay else row)
        }
    return sorted(alive for _, alive in reached)
