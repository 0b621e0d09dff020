"""Comparing two circuits with ABC, the model checker that comes with Yosys.

ABC's `dprove` retimes the two circuits and looks for signals that stay equal, which settles pairs
of optimized designs that are far beyond a search of their states. dmmkit trusts ABC's proof of
equivalence, but replays a difference on its own netlists before it reports it.

ABC works on the *miter*, which runs both circuits and gives 1 where they differ. So `snl_SAT` means
that some *word*, or sequence of inputs, tells them apart, and `snl_UNSAT` that none does.
"""

from collections.abc import Mapping, Sequence
from functools import partial

from dmmkit.errors import LimitError
from dmmkit.formats.hdl.aiger import aiger_bytes
from dmmkit.formats.trace import replay
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.sequential.equivalence import Finding, unrolled
from dmmkit.logic.sequential.miter import miter
from dmmkit.support import hdl_tools

# This merges the signals of the miter that induction shows to be always equal, which is quick and
# often leaves little. It keeps the inputs, so a word for what is left is one for the circuits.
_REDUCING = "&get; &scl; &lcorr; &scorr; &put"
# A short random simulation comes first. `dprove` simulates only after it has retimed the miter, and
# may then find a difference but no word. These rounds take a fifth of a second on 20,000 gates.
_SIMULATING = "sim3 -F 20 -W 50 -R 30"
# -A is how many steps deep it first looks for a difference. The default, 20, takes several times as
# long as a small circuit's proof, and later stages find deeper differences too. -F is the greatest
# depth of its induction. At the default, 4, the order of the registers decides some large proofs.
_PROVING = "dprove -A 4 -F 8"
# The search for a shorter word stops at so many conflicts, or seconds, as the verdict is known.
_SHORTENING = "-C 2000 -T 1"


def can_compare(first: Circuit, second: Circuit) -> bool:
    has_dont_cares = first.has_dont_cares or second.has_dont_cares
    return not has_dont_cares and hdl_tools.located("ABC") is not None


def compare(first: Circuit, second: Circuit, seconds: int | None = None) -> Finding:
    """Compare circuits whose ports are paired by position. Raise `LimitError` if ABC cannot."""
    files = {"first.aig": aiger_bytes(first), "second.aig": aiger_bytes(second)}
    ask = partial(_verdict, files, len(first.inputs))
    verdict, found = ask([_REDUCING, _SIMULATING], seconds)
    if not found:
        verdict, found = ask([_REDUCING, _PROVING], seconds)
    if verdict == "snl_UNSAT":
        return Finding(symbols=None)  # No word tells them apart.
    if verdict == "snl_SAT" and not found:  # The reduction left no register, and so no word.
        found = unrolled(miter(first, second, share_outputs=True)) or []
    shortest = found
    if len(found) > 1:
        _, shortest = ask([_REDUCING, f"bmc3 -F {len(found)} {_SHORTENING}"], None)
    if (word := _replayed(first, second, shortest or found)) is None:
        raise LimitError("ABC could not decide whether the circuits are equivalent.")
    return Finding(word, is_shortest=bool(shortest))


def _verdict(
    files: Mapping[str, bytes], n_inputs: int, commands: Sequence[str], seconds: int | None
) -> tuple[str, list[str]]:
    """Run commands on the miter. Return ABC's verdict, and any word that shows a difference.

    Its report has a line for the verdict and the last step, one for the start state, and one of
    input bits, which is `NULL` if it has no word.
    """
    script = ["miter -n first.aig second.aig", *commands, "write_status status"]
    report = hdl_tools.run("ABC", script, files, seconds).files.get("status", b"").decode()
    heading, _, bits = (report + "\n\n").split("\n")[:3]
    verdict = heading.partition(" ")[0]
    if verdict != "snl_SAT" or bits == "NULL":
        return verdict, []
    length = len(bits) // n_inputs if n_inputs else int(heading.split()[-1]) + 1
    return verdict, [bits[step * n_inputs : (step + 1) * n_inputs] for step in range(length)]


def _replayed(first: Circuit, second: Circuit, symbols: Sequence[str]) -> list[str] | None:
    """Return the symbols up to the first on which the outputs differ, or None if they never do."""
    outputs = zip(replay(first, symbols), replay(second, symbols), strict=True)
    for length, (ours, theirs) in enumerate(outputs, start=1):
        if ours != theirs:
            return list(symbols[:length])
    return None
