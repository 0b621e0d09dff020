"""The prime implicants of a function, and the chart of which of them cover which of its ones.

An *implicant* is a product of literals that is 1 only where the function is, and it is *prime* if
no literal can be dropped. Functions are binary decision diagrams (BDDs) whose variables, called
taps, are numbered by their delay. No truth table is listed, but the primes can be exponentially
many, so their number is limited, and `work.spend` raises `LimitError` when the work is too much.
"""

from collections.abc import Sequence

from dmmkit import limits
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.recursion import Steps, recursion
from dmmkit.support.bit_sets import set_bits

Product = int
"""Bit `2 * delay + value` is set where the product needs that tap to have that value."""


def transposed(rows: Sequence[int]) -> dict[int, int]:
    """Given a matrix of bits as an integer for each row, return one for each column but zeros."""
    columns: dict[int, int] = {}
    for position, row in enumerate(rows):
        for column in set_bits(row):
            columns[column] = columns.get(column, 0) | 1 << position
    return columns


def product_bdd(product: Product) -> Bdd:
    node = bdd.constant(True)
    for bit in set_bits(product):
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

    def join(left: tuple[Bdd, Bdd], right: tuple[Bdd, Bdd]) -> tuple[Bdd, Bdd]:
        """Unite two groups of primes, each given as what it covers, and what it covers twice."""
        (once, twice), (other, other_twice) = left, right
        return work.made(once | other), work.made((once & other) | twice | other_twice)

    nodes = {prime: product_bdd(prime) for prime in primes}
    work.spend(bdd.STEP * sum(prime.bit_count() for prime in primes))
    _, twice = bdd.balanced_reduce(join, [(node, bdd.constant(False)) for node in nodes.values()])
    alone = ones & ~twice
    found = [prime for prime in primes if (nodes[prime] & alone).satisfiable()]
    return found, ones & ~bdd.combine("or", (nodes[prime] for prime in found), work)


def chart(ones: Bdd, primes: Sequence[Product], work: bdd.Work) -> list[int]:
    """Return the chart's distinct rows. For one of the `ones`, bit i says if prime i covers it.

    The truth table is split on one variable at a time. A part of it is described by its BDD node
    and the primes that still fit it, and parts with the same description are followed only once.
    """
    needing = transposed(primes)  # For each literal, the primes that have it.
    table = bdd.node_table(ones)  # Its nodes are numbered, and node 0 is the constant 0.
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
                if child:  # The constant 0 needs no cover.
                    reached.add((child, fitting & mask))
    return sorted(fitting for _, fitting in reached)
