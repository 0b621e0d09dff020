"""What MODEL means on the command line: a file of weights, or the user's own code.

This is the one place where dmmkit imports a file, and it does so only for a name that was typed as
`net.py:make`. The library never does: in Python, users call their own function.
"""

import inspect
import os
import re
import sys
from contextlib import redirect_stdout
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any, NamedTuple

import dmmkit
from dmmkit.errors import FileError, LearnerError, UsageError
from dmmkit.support import files
from dmmkit.support.shared_paths import shared_path

_CODE = re.compile(r"(?P<file>.+\.py):(?P<maker>\w+)")  # As in net.py:make.


class NamedModel(NamedTuple):
    """A MODEL with its options, or else a program that was named with --command."""

    path: Path | None
    layers: str | None = None  # The order in which a file's modules run, as in `a,relu,b`.
    weights: Path | None = None
    command: str | None = None
    timeout: float = 10

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "NamedModel":
        """Remove the model's own options from those of a command."""
        own = {key: options.pop(key) for key in cls._fields if key in options}
        return cls(options.pop("model", None), **own)

    def inputs(self) -> list[object]:
        """Whatever may name one of its files, which no output may replace."""
        if self.path is None:
            return list(self._program().arguments) if self.command else []
        code = _CODE.fullmatch(str(self.path))
        file = code["file"] if code else self.path
        return [file, self.weights, *self.path.rglob("*.safetensors")]  # MODEL may be a folder.

    def title(self) -> str:
        """Its name in a report, which the user may hand on."""
        if self.path is not None:
            return shared_path(self.path)
        program, *arguments = self._program().arguments
        return " ".join([Path(program).name, *map(_shared_argument, arguments)])

    def _program(self) -> "dmmkit.Command":
        return dmmkit.Command(self.command or "", timeout=self.timeout)

    def loaded(self) -> Any:
        """What the library takes for it: a path, a program, or the user's own object."""
        path, layers, weights, command, _ = self
        if command is not None and (path, layers, weights) == (None, None, None):
            return self._program()
        if path is None or command is not None:
            raise UsageError("Give either a MODEL with its options, or a program with --command.")
        if code := _CODE.fullmatch(str(path)):
            if layers is not None:
                raise UsageError(f"{path} has its own layers. Leave --layers out.")
            return self._with_weights(_made(Path(code["file"]), code["maker"]))
        if path.suffix == ".py":
            raise UsageError(f"Name the function that makes the model, as in {path}:make.")
        if weights is not None:
            raise UsageError(f"--weights goes only with code, such as net.py:make, not {path}.")
        return path if layers is None else dmmkit.StateDict(path, layers)

    def _with_weights(self, made: object) -> object:
        """Load the file of --weights into what the user's code has made, and return that."""
        from dmmkit.extraction.modules import plugin_of  # Other commands start sooner without it.

        network = getattr(made, "module", made) if isinstance(made, dmmkit.Model) else made
        plugin = plugin_of(network)  # None unless it is a PyTorch module.
        if self.weights is None:
            if plugin is not None:
                note = f"dmmkit: With no --weights, those that {self.path} sets are used."
                print(note, file=sys.stderr)
            return made
        if plugin is None:
            raise UsageError(f"--weights needs a PyTorch module, not a {type(made).__name__}.")
        try:
            plugin.load_weights(network, files.read_bytes(self.weights))
        except LearnerError as error:
            raise FileError(f"{self.weights}: {error}") from error
        return made


def _shared_argument(argument: str) -> str:
    """Keep the name of a file or of a long option. Any other value may be a password."""
    if os.path.isfile(argument):  # noqa: PTH113 (Path.is_file raises on a very long argument.)
        return Path(argument).name
    name, equals, _ = argument.partition("=")
    if not re.fullmatch(r"--[a-z-]+", name):
        return "…"
    return f"{name}=…" if equals else name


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
