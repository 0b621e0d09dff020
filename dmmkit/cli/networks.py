"""The commands that find what a network or a program computes: `extract`, `prove` and `verify`."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dmmkit
from dmmkit.cli.command import Reply, argument, command, option, out
from dmmkit.cli.models import NamedModel
from dmmkit.cli.options import FORCE, READING, SEED
from dmmkit.data import alphabets
from dmmkit.errors import UsageError
from dmmkit.support import files
from dmmkit.support.shared_paths import shared_path

_MODEL = argument("model", "[MODEL]", Path, required=False)
_LOADING = (
    option("--layers", "a,relu,b", "A state dict's modules and activations, as they run."),
    option("--weights", "FILE", "A state dict to load into net.py:make.", Path),
)
_ASKING = (
    option("--report", "FILE", "Write an HTML report here.", Path),
    *_LOADING,
    option("--command", '"PROGRAM ARGS"', "In place of MODEL, a program that answers by lines."),
    option("--timeout", "X", "The program's seconds for an answer; 10 by default.", float),
    option("--training", "FILE", "Your own strings, which are always tested.", Path),
    SEED,
    option("--seconds", "X", "Search for this long, and not for a fixed amount of work.", float),
    option("--max-steps", "N", "A cap on a live system's steps and resets.", int),
    option("--max-length", "N", "The longest string that the model can read.", int),
    option("--batch-size", "N", "The most strings that the model can take at once.", int),
    FORCE,
)


@command(
    "Extracting",
    _MODEL,
    out("Write the machine here."),
    option("--to format", "NAME", "The format to write, whatever the extension."),
    option("--certificate", "FILE", "Write a proof's certificate here.", Path),
    option("--alphabet", "a,b,c", "The symbols; a network's, in token order."),
    option(
        "--method",
        "NAME",
        "auto or lstar; enumerate or bound for a delay network; quantize or kmeans for a "
        "recurrent one.",
    ),
    option("--max-states", "N", "A cap on the states that a search may try.", int),
    *_ASKING,
)
def extract(**options: Any) -> Reply:
    """Find the machine that a model or a program computes, with the evidence.

    MODEL is a model file, a run's folder, a PyTorch state dict, an ONNX file, or net.py:make,
    which runs net.py and calls its function make.
    """
    if "alphabet" in options:
        options["alphabet"] = alphabets.listed(options["alphabet"])
    return Reply(_examined(dmmkit.extract, options, certificate=options.get("certificate")))


@command(
    "Proving",
    _MODEL,
    argument("machine", "MACHINE", required=False),
    out("Write a proof's certificate here."),
    *_ASKING,
    *READING,
)
def prove(**options: Any) -> Reply:
    """Say whether a model or a program computes a machine on every string.

    MODEL is as for `extract`. Exits with 0 if that is proved, 1 if it is refuted, and 3 if it is
    undecided.
    """
    if "machine" not in options:  # With --command, the only argument is the MACHINE.
        if not options.keys() >= {"command", "model"}:
            raise UsageError("Give a MODEL and a MACHINE, or --command and a MACHINE.")
        options["machine"] = str(options.pop("model"))
    result = _examined(dmmkit.prove, options, certificate=options.get("out"))
    return Reply(result, exit_code={"proved": 0, "refuted": 1, "tested": 3}[result.evidence])


def _examined(call: Callable[..., Any], options: dict[str, Any], certificate: Path | None) -> Any:
    """Call `extract` or `prove` on the model that the options name, and write any report."""
    # An option that was not given is absent. `taken_from` pops those that describe the model.
    model, report = NamedModel.taken_from(options), options.pop("report", None)
    machine, outputs = options.get("machine"), [options.get("out"), options.get("certificate")]
    inputs = [*model.inputs(), machine, options.get("training")]
    for path in (report, *outputs):
        files.refuse_overwriting(inputs, path, options["force"])
    if report is not None:
        files.refuse_sharing(report, *outputs)
    result = call(model.loaded(), **options)
    if report is not None:
        title = model.title()
        if machine is not None:
            title += f" against {shared_path(machine) if os.path.exists(machine) else machine}"  # noqa: PTH110
        dmmkit.report(result, report, title=title)
    if certificate is not None and result.certificate is None:
        print(f"dmmkit: There is no proof, so {certificate} was not written.", file=sys.stderr)
    return result


@command(
    "Checking",
    argument("certificate", "FILE", Path),
    option("--model", "MODEL", "Check that the proof is about this model.", Path),
    option("--machine", "MACHINE", "Check that it is about this machine."),
    *_LOADING,
    *READING,
)
def verify(**options: Any) -> Reply:
    """Check a certificate: a proof that a model computes a machine.

    FILE is a certificate, or a run's folder. Exits with 0 if it is valid, and 1 if not.
    """
    model = NamedModel.taken_from(options)
    result = dmmkit.verify(model=model.loaded() if model.path else None, **options)
    return Reply(result, exit_code=0 if result.valid else 1)


COMMANDS = extract, prove, verify
