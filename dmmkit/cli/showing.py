"""The commands that show a machine and hand it on: `draw`, `run`, `convert` and `grade`.

A command gets all its flags as keywords, but only those other options that the user gave. A last
name with no dash, as in `--path word`, is the option's keyword.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dmmkit
from dmmkit import formats
from dmmkit.cli.command import Reply, argument, command, flag, option, out, wants_json
from dmmkit.cli.options import FORCE, GATES, KIND, MACHINE, READING, TO
from dmmkit.errors import UsageError
from dmmkit.support import files


@command(
    "Drawing",  # This first word labels the progress bar.
    MACHINE,
    out(".svg .png .pdf .dot .mmd .tex or .tikz", "path", required=True),
    option("--view", "NAME", "states, circuit (gates), karnaugh (a map) or timing (of a --path)."),
    option("--path word", "STRING", "Mark the path of this string."),
    option("--around", "STATE", "Show only the neighbourhood of a state, or of `start`."),
    option("--radius", "N", "How far to go from --around (2) or from --path (1).", int),
    option("--mark", "WHAT", "groups (failing 1-groups) or merges (states that merge)."),
    flag("--hide-dead", "Leave out the dead state."),
    flag("--minimal", "Minimize the machine first."),
    option("--against", "MACHINE", "Draw this one beside it, and mark where they differ."),
    option("--layout", "NAME", "row, layered, circle, or kept (the file's own places)."),
    *GATES,
    flag("--plain", "Black and white."),
    flag("--no-caption", "Leave out the sentences under the picture."),
    TO,
    FORCE,
    *READING,
)
def draw(no_caption: bool, **options: Any) -> Reply:
    """Draw a machine's states, its circuit or Karnaugh map, or a model's network."""
    return Reply(dmmkit.draw(caption=not no_caption, **options))


@command(
    "Running",
    MACHINE,
    argument("words", "[WORD]...", nargs=-1),
    out("Draw one WORD's timing diagram.", "path"),
    option("--count", "N", "With no WORD: how many to list; 10 by default.", int),
    option("--max-length", "N", "With no WORD: the longest to list and count.", int),
    FORCE,
    *READING,
)
def run(
    machine: str, force: bool, words: Sequence[str] = (), path: Path | None = None, **options: Any
) -> Reply:
    """Trace words through a machine, or list the words that it accepts.

    A WORD is such as 0110, "coin coin push", or "" for the empty word.
    """
    if path is not None and len(words) != 1:
        raise UsageError("-o draws a timing diagram, so give one WORD.")
    files.refuse_overwriting(machine, path, force)
    result = dmmkit.run(machine, *words, **options)
    if path is None or not isinstance(result, list):  # Given words, it is a list of their traces.
        return Reply(result)
    dmmkit.draw(result[0].machine, path, view="timing", word=result[0].word)
    return Reply(result, text=f"{result}\n{files.wrote(path)}")


@command(
    "Converting",
    MACHINE,
    # An option cannot take a value or none, so the file of `--testbench [FILE]` is an argument.
    argument("bench", "[TESTBENCH]", Path, required=False),
    out("Where to write it, if not to print it.", "path"),
    TO,
    KIND,
    option("--encoding", "CODES", "Verilog: binary, gray, one-hot, or A=00,B=01."),
    flag("--equations", "Verilog: next-state equations, in place of case."),
    flag("--testbench", "Verilog: also write NAME_tb.v, or the file named next."),
    FORCE,
    *READING,
)
def convert(
    testbench: bool, bench: Path | None = None, path: Path | None = None, **options: Any
) -> Reply:
    """Write a machine, or labelled strings, in another format.

    The extension picks it: .json .dot .mmd .jff .att .kiss2 .pla .v .txt .csv .tsv. For a pattern,
    use --to regex or --to textbook.
    """
    if bench is not None and not testbench:
        raise UsageError(f"To write {bench}, put -o before it.")
    result = dmmkit.convert(path=path, testbench=bench or testbench, **options)
    read_as = getattr(result, "read_as", None)  # The sentence that says how the file was read.
    values = {"read_as": read_as} if read_as else {}
    if path is None:
        if read_as and not wants_json():  # It must not become a line of the converted text.
            print(read_as, file=sys.stderr)
        key = "pattern" if options.get("to") in ("regex", "textbook") else "text"
        return Reply({key: result} | values, text=str(result))
    written = {"path": str(path)}
    bench_path = formats.source.Hardware(testbench=bench or testbench).testbench_path(path)
    if bench_path not in (None, path):
        written["testbench"] = str(bench_path)
    lines = [*values.values(), files.wrote(*written.values())]
    return Reply(written | values, text="\n".join(lines))


@command(
    "Grading",
    argument("model", "MODEL"),
    argument("answers", "FILE_OR_FOLDER...", nargs=-1, required=True),
    # This is text, since a `Path` would lose the slash that marks a folder.
    option("-o --out", "FILE", "A .csv file, .html with pictures, or FOLDER/ for a page each."),
    FORCE,
    *READING,
)
def grade(model: str, answers: list[str], **options: Any) -> Reply:
    """Compare many files with a model answer, and give a row for each.

    MODEL is the right answer, as any MACHINE.
    """
    grades = dmmkit.grade(model, answers, **options)
    if "out" not in options:
        return Reply(grades)
    lines = *grades.model_lines, grades.summary, files.wrote(options["out"])
    return Reply(grades, text="\n".join(lines))


COMMANDS = draw, run, convert, grade
