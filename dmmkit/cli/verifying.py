"""The commands that verify a machine: `check`, `minimize`, `compare` and `formula`.

`command` takes a label for the progress bar, and then the options. The function's docstring is its
help. It gets all its flags as keywords, but only those other options that the user gave.
"""

from pathlib import Path
from typing import Any

import dmmkit
from dmmkit import teaching
from dmmkit.cli.command import Reply, argument, command, flag, option, out, wants_json
from dmmkit.cli.options import FORCE, GATES, KIND, MACHINE, READING, TO
from dmmkit.errors import FileError, UsageError

_STEPS = flag("--steps", "Show the work: subsets, partitions, implication chart.")


@command(
    "Checking",
    MACHINE,
    _STEPS,
    flag("--finite-memory", "Also say if it is definite, or of finite memory."),
    *READING,
)
def check(machine: str, steps: bool, finite_memory: bool, **reading: Any) -> Reply:
    """Say whether a machine is minimal, and if not, why.

    Exits with 1 if it is not, and with 3 if a limit leaves that open. For an event machine, it
    lists the states that cannot be reached or left, and exits with 0.
    """
    found = dmmkit.machine(machine, **reading)
    work = dmmkit.steps(found) if steps else None
    verdict = dmmkit.check(found, finite_memory=finite_memory)
    result = verdict if work is None else teaching.steps.Worked(verdict, work)  # It prints both.
    if found.is_event_machine or not found.is_deterministic:  # Neither has a verdict to give.
        return Reply(result)
    return Reply(result, exit_code={True: 0, False: 1, None: 3}[verdict.minimal])


@command(
    "Minimizing",
    MACHINE,
    out("Where to write it. A .tex file gets the steps.", "path"),
    TO,
    KIND,
    _STEPS,
    flag("--latex", "Print the steps as LaTeX."),
    flag("--keep-names", "Name each state after those merged into it."),
    flag("--classes", "Show which old states each new one holds."),
    FORCE,
    *READING,
)
def minimize(**options: Any) -> Reply:
    """Write the minimal machine, or print a small one's table."""
    return Reply(teaching.minimization.minimization(**options))


@command(
    "Comparing",
    argument("first", "A"),
    argument("second", "B"),
    option("--max-length", "N", "Count the differing strings of each length up to this.", int),
    *READING,
    option("--start-b", "STATE", "B's start, if it is not A's."),
    option("--top-b", "MODULE", "B's top module, if it is not A's."),
    option("--trace", "FILE", "Write two circuits' difference as a .vcd or a .v bench.", Path),
)
def compare(trace: Path | None = None, **options: Any) -> Reply:
    """Say whether two machines behave the same, and if not, where they differ.

    A is a MACHINE, and B is another or a file of labelled strings. Exits with 1 if they differ.
    """
    for key in ("start", "top"):  # The library takes a pair, with a value for each machine.
        if f"{key}_b" in options:
            options[key] = options.get(key), options.pop(f"{key}_b")
    # A slip such as `--trace design.v` must not cost the user a design.
    if trace and trace.suffix.lower() != ".vcd" and trace.exists():
        raise FileError(f"{trace} exists, and may be a design. Delete it, or name another file.")
    comparison = dmmkit.compare(**options)
    if trace and not comparison.equivalent:
        if not isinstance(comparison, dmmkit.Comparison):
            raise UsageError("A trace needs two circuits, and not labelled strings.")
        comparison.save_trace(trace)
    return Reply(comparison, exit_code=0 if comparison.equivalent else 1)


@command(
    "Finding a formula",
    MACHINE,
    *GATES,
    flag("--steps", "Show the work: the prime implicants and their chart."),
    flag("--latex", "Print the formula alone, as LaTeX."),
    *READING,
)
def formula(latex: bool, **options: Any) -> Reply:
    """Find a short formula or equations for a machine, or a shortest two-level form."""
    if latex and options["steps"] and not wants_json():
        raise UsageError("--latex prints the formula alone, so it does not go with --steps.")
    found = dmmkit.formula(**options)
    return Reply(found, text=found.latex if latex else None)


COMMANDS = check, minimize, compare, formula
