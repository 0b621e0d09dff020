"""Comparing two circuits with ABC, the model checker that comes with Yosys.

ABC's `dprove` retimes the two circuits and looks for signals that stay equal, which settles pairs
of optimized designs that are far beyond a search of their states. A proof of equivalence is ABC's
own word. A difference is not: it is replayed on dmmkit's netlists before it is reported.
"""

from collections.abc import Sequence

from dmmkit.errors import LimitError
from dmmkit.formats.hdl.aiger import aiger_bytes
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.sequential.equivalence import Finding
from dmmkit.support import hdl_tools

# The search for a shorter word stops at so many conflicts, or seconds, as the verdict is known.
_SHORTENING = "-C 2000 -T 1"


def can_compare(first: Circuit, second: Circuit) -> bool:
    has_dont_cares = first.has_dont_cares or second.has_dont_cares
    return not has_dont_cares and hdl_tools.located("ABC") is not None


def compare(first: Circuit, second: Circuit) -> Finding:
    """Compare circuits whose ports are paired by position. Raise `LimitError` if ABC cannot."""
    files = {"first.aig": aiger_bytes(first), "second.aig": aiger_bytes(second)}

    def status(command: str) -> tuple[list[str], list[str] | None]:
        """Return the words of ABC's verdict and, if it found a difference, the word that shows it.

        Its report has a line for the verdict, one for the start state, and one of input bits.
        """
        commands = ["miter -n first.aig second.aig", command, "write_status status"]
        report = hdl_tools.run("ABC", commands, files).files.get("status", b"").decode()
        verdict, _, bits = (report + "\n\n").split("\n")[:3]
        words, width = verdict.split() or [""], len(first.inputs)
        if words[0] != "snl_SAT":
            return words, None
        length = len(bits) // width if width else int(words[-1]) + 1
        symbols = [bits[step * width : (step + 1) * width] for step in range(length)]
        return words, _replayed(first, second, symbols)

    verdict, word = status("dprove")
    if verdict[0] == "snl_UNSAT":
        return Finding(None)
    if word is None:
        raise LimitError("ABC could not decide whether the circuits are equivalent.")
    if len(word) == 1:
        return Finding(word)
    verdict, shorter = status(f"bmc3 -F {len(word)} {_SHORTENING}")
    return Finding(shorter or word, is_shortest=shorter is not None)


def _replayed(first: Circuit, second: Circuit, symbols: Sequence[str]) -> list[str] | None:
    """Return the symbols up to the first on which the outputs differ, or None if they never do."""
    ours, theirs = (list(map(int, each.start)) for each in (first, second))
    for length, symbol in enumerate(symbols, start=1):
        our_outputs, ours = first.advance(ours, map(int, symbol), 0, 1)
        their_outputs, theirs = second.advance(theirs, map(int, symbol), 0, 1)
        if our_outputs != their_outputs:
            return list(symbols[:length])
    return None
