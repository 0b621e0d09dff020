"""Shorten a counterexample, so that a person can read it and the learner can use it cheaply.

Each round cuts pieces of many sizes out of the string, asks the model about all the results in one
batch, and keeps the shortest on which the model and the machine still differ. The result is short,
but need not be the shortest. Strings are *codes*: `str`s of positions in the alphabet.
"""

from contextlib import suppress

from dmmkit.automata.machine import Machine
from dmmkit.extraction.queries import Queries, pack
from dmmkit.support.budget import OutOfBudget

_ROUNDS = 40
"""A cap on the rounds, since the last ones may gain only a symbol each."""
_SYMBOLS_PER_ROUND = 2**15
"""About this many symbols are asked in a round. A long string is therefore cut in fewer places."""
_MOST_PLACES = 16
"""The most places at which a piece of each size is cut out, however short the string is."""
_COSTLY_LENGTH = 512
"""A longer string is costly to ask about, so each round must cut a tenth of it to go on."""


def shrink(queries: Queries, machine: Machine, code: str) -> str:
    """Cut pieces out of a counterexample for as long as it stays one, or the budget lasts."""
    with suppress(OutOfBudget):
        for _ in range(_ROUNDS):
            shorter = _cuts(code)
            wrong = queries.wrong(machine, pack(shorter, queries.alphabet), queries.ask(shorter))
            if not wrong.any():
                break
            previous_length, code = len(code), shorter[wrong.argmax()]
            if len(code) > max(_COSTLY_LENGTH, 0.9 * previous_length):
                break
    return code


def _cuts(code: str) -> list[str]:
    """Return shorter versions of a string, shortest first."""
    n_sizes, middle = len(code).bit_length(), len(code) // 2
    places = max(2, min(_MOST_PLACES, _SYMBOLS_PER_ROUND // (len(code) * n_sizes + 1)))
    sizes = {len(code) >> halvings for halvings in range(n_sizes)} | {1, 2, 3}
    found = []
    for size in sorted(size for size in sizes if size <= len(code)):
        starts = {(len(code) - size) * place // (places - 1) for place in range(places)}
        found += [code[:start] + code[start + size :] for start in sorted(starts)]
        found += [code[:size], code[-size:]]
        # Two equal cuts keep a count in balance, as a string of the form aⁿbⁿ needs.
        found += [code[size:-size], code[size:middle] + code[middle + size :]]
    return sorted((cut for cut in dict.fromkeys(found) if cut != code), key=len)
