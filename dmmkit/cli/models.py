"""What MODEL means on the command line: a file of weights, or the user's own code.

This is the one place where dmmkit imports a file, and it does so only for a name that was typed as
`net.py:make`. The library never does: in Python, users call their own function.
"""

import inspect
import math
import re
import sys
from contextlib import redirect_stdout
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Annotated, Any

import typer

import dmmkit
from dmmkit.errors import FileError, LearnerError, UsageError
from dmmkit.support import files

NamedModel = Annotated[
    Path | None,
    typer.Argument(
        metavar="MODEL",
        help="A model file, a run's folder, a PyTorch state dict, an ONNX file, or net.py:make, "
        "which runs net.py and calls its function make.",
    ),
]
Layers = Annotated[
    str | None,
    typer.Option(metavar="a,relu,b", help="A state dict's modules and activations, as they run."),
]
Weights = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A state dict to load into net.py:make.")
]
Command = Annotated[
    str | None,
    typer.Option(
        metavar='"PROGRAM ARGS"', help="In place of MODEL, a program that answers line by line."
    ),
]
Timeout = Annotated[float, typer.Option(help="The seconds that the program has for an answer.")]
_CODE = re.compile(r"(.+\.py):(\w+)")


def model_file(model: Path) -> Path:
    """Return the path in a MODEL, without the name of any function."""
    return Path(code[1]) if (code := _CODE.fullmatch(str(model))) else model


def named_model(
    model: Path | None,
    layers: str | None,
    weights: Path | None,
    command: str | None = None,
    timeout: float = math.inf,
) -> Any:
    """Return what the library takes for a MODEL and its options: a path, or the user's object."""
    if command is not None and (model, layers, weights) == (None, None, None):
        return dmmkit.Command(command, timeout)
    if model is None or command is not None:
        raise UsageError("Give either a MODEL with its options, or a program with --command.")
    if (code := _CODE.fullmatch(str(model))) is None:
        if model.suffix == ".py":
            raise UsageError(f"Name the function that makes the model, as in {model}:make.")
        if weights is not None:
            raise UsageError(f"--weights goes only with code, such as net.py:make, not {model}.")
        return model if layers is None else dmmkit.StateDict(model, layers)
    if layers is not None:
        raise UsageError(f"{model} has its own layers. Leave --layers out.")
    from dmmkit.extraction.modules import plugin_of  # Other commands start sooner without it.

    content = None if weights is None else files.read_bytes(weights)
    made = _made(Path(code[1]), code[2])
    network = getattr(made, "module", made) if isinstance(made, dmmkit.Model) else made
    plugin = plugin_of(network)
    if content is not None:
        if plugin is None:
            raise UsageError(f"--weights needs a PyTorch module, not a {type(made).__name__}.")
        try:
            plugin.load_weights(network, content)
        except LearnerError as error:
            raise FileError(f"{weights}: {error}") from error
    elif plugin is not None:
        print(f"dmmkit: With no --weights, those that {model} sets are used.", file=sys.stderr)
    return made


def _made(path: Path, name: str) -> object:
    """Import a file as Python would from its folder, and call the function or class `name`."""
    if not path.is_file():
        raise files.missing_file(path)
    spec = spec_from_file_location(path.stem, path)
    assert spec is not None and spec.loader is not None
    module = module_from_spec(spec)
    sys.modules.setdefault(spec.name, module)  # Dataclasses look their module up there.
    sys.path.insert(0, str(path.resolve().parent))
    try:
        with redirect_stdout(sys.stderr):  # What the code prints must not spoil --json.
            spec.loader.exec_module(module)
            maker = getattr(module, name)
            return maker() if inspect.isroutine(maker) or inspect.isclass(maker) else maker
    except (Exception, SystemExit) as error:
        raise LearnerError(
            f"{path}:{name} raised {error!r}. It must return the model when it is called with no "
            "arguments."
        ) from error
