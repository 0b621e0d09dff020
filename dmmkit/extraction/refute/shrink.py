"""Cutting a counterexample down."""

from contextlib import suppress

from dmmkit.automata.machine import Machine
from dmmkit.extraction.queries import Queries, pack
from dmmkit.support.budget import OutOfBudget

_ROUNDS = 40
_SYMBOLS_A_ROUND = 2**15
_READABLE = 512
"""A longer string is dear to polish, so it is cut only while that gains a tenth each time."""


def shrunk(queries: Queries, machine: Machine, code: str) -> str:
    """Cut pieces out for as long as the disagreement stays."""
    with suppress(OutOfBudget):
        for _ in range(_ROUNDS):
            shorter = _cuts(code)
            wrong = queries.wrong(machine, pack(shorter, queries.alphabet), queries.ask(shorter))
            if not wrong.any():
                break
            length, code = len(code), shorter[wrong.argmax()]
            if len(code) > max(_READABLE, 0.9 * length):
                break
    return code


def _cuts(code: str) -> list[str]:
    """Shorter words, shortest first: less a head, a tail, a middle, or as much from two places."""
    places = max(2, min(16, _SYMBOLS_A_ROUND // (len(code) * len(code).bit_length() + 1)))
    found, middle = [], len(code) // 2
    sizes = {len(code) >> shift for shift in range(len(code).bit_length())} | {1, 2, 3}
    for size in sorted(size for size in sizes if size <= len(code)):
        starts = {(len(code) - size) * place // (places - 1) for place in range(places)}
        found += [code[:start] + code[start + size :] for start in sorted(starts)]
        found += [code[:size], code[-size:], code[size:-size]]
        found.append(code[size:middle] + code[middle + size :])
    return sorted((cut for cut in dict.fromkeys(found) if cut != code), key=len)
