"""A sweep's results without absolute paths, for the page and summary that the user may hand on.

A sweep file may name its targets and settings by absolute paths. The folder's own records keep
them, since resuming matches rows by those names. What is shown has each replaced by a short name.
"""

import os
import shlex
from copy import copy
from dataclasses import fields, is_dataclass, replace
from typing import Any

from dmmkit.experiments.runs.sources import shared_name
from dmmkit.experiments.sweeps.results import Sweep


def without_absolute_paths(sweep: Sweep) -> Sweep:
    """Return the same results, with each absolute path replaced wherever it stands."""
    design = sweep.design
    given: list[object] = [*shlex.split(design.command or "")]
    for cell in design.cells:
        given += [cell.target, *cell.settings.values()]
    paths = {text for text in given if isinstance(text, str) and os.path.isabs(text)}  # noqa: PTH117
    # The longest goes first, since a folder's path may begin a file's.
    names = {path: str(shared_name(path, paths)) for path in sorted(paths, key=len, reverse=True)}
    table = copy(sweep.table)
    table.design, table.failures = _renamed(design, names), _renamed(table.failures, names)
    return replace(sweep, table=table)


def _renamed(value: Any, names: dict[str, str]) -> Any:
    """Replace the paths in every text that a value holds, however deeply."""
    if isinstance(value, str):
        for path, name in names.items():
            value = value.replace(path, name)
    elif isinstance(value, list | tuple):
        value = type(value)(_renamed(item, names) for item in value)
    elif isinstance(value, dict):
        value = {key: _renamed(item, names) for key, item in value.items()}
    elif is_dataclass(value) and not isinstance(value, type):
        changed = {each.name: _renamed(getattr(value, each.name), names) for each in fields(value)}
        value = replace(value, **changed)
    return value
