"""Wrap a network of another library, such as a PyTorch module, and note its limits in the result.

The core imports no such library. A plugin registers under the library's name, in the entry point
group `dmmkit.modules`. Its `wrap(network, alphabet)` is given any object of that library's classes,
and its `load_weights(network, content)` the bytes of the file that `--weights` names.
"""

from dataclasses import replace
from importlib import import_module
from importlib.metadata import entry_points
from types import ModuleType

import numpy as np

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Kind, Machine
from dmmkit.data.alphabets import BINARY, Alphabet
from dmmkit.errors import UsageError
from dmmkit.extraction.prove import forms
from dmmkit.extraction.queries import Queries
from dmmkit.extraction.result import GIVEN, Extraction
from dmmkit.models.protocols import Model

WRAPPERS = "dmmkit.modules"


def plugin_of(network: object) -> ModuleType | None:
    """Return the plugin for the library from whose classes this object comes, if there is one."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(network).__mro__}
    points = [each for each in entry_points(group=WRAPPERS) if each.name in libraries]
    return import_module(points[0].module) if points else None


def wrapped(given: object, alphabet: Alphabet | None) -> object:
    """Wrap a library's network as a model. Anything else is returned as it is.

    A model with an `examined` method is replaced by what that returns. A wrapper can thus look into
    its network when it is needed, with the weights that it then has.
    """
    if not isinstance(given, Model) and (plugin := plugin_of(given)) is not None:
        if not alphabet:
            raise UsageError(
                'A module needs the symbols of its tokens: alphabet="01", or --alphabet 0,1.'
            )
        given = plugin.wrap(given, alphabet)
    return given.examined() if hasattr(given, "examined") else given


def with_remarks(result: Extraction, queries: Queries) -> Extraction:
    """Add to the result's `basis` what the model says of itself, and which strings are left out.

    If the empty string is one of those, the machine that was found also gets an answer for it.
    """
    model, remarks = queries.model, [result.basis]
    if (longest := getattr(model, "max_length", None)) is not None:
        remarks.append(f"The model reads at most {longest:,} symbols.")
    if getattr(model, "skips_empty_string", False):
        remarks.append("The model cannot read the empty string, which is left out.")
        if result.method != GIVEN:  # A machine that the user gave is left as it is.
            result = replace(result, learned=_with_first_output(result.learned, queries))
    remarks += getattr(model, "remarks", [])
    if result.evidence == "proved":
        remarks += getattr(model, "assumptions", [])
    return replace(result, basis=" ".join(remarks))


def _with_first_output(mealy: Machine, queries: Queries) -> Automaton:
    """Convert a Mealy machine to a DFA or Moore machine, with the start output that makes it least.

    That output is the answer to the empty string, which the model leaves open. A model that cannot
    read that string is extracted as a Mealy machine, since such a machine has no output for it.
    """
    alphabet, classes = queries.alphabet, queries.classes
    kind: Kind = "dfa" if classes == BINARY else "moore"
    table, outputs = (each.astype(np.int32) for each in forms.moore_table(mealy, alphabet, classes))
    machines = []
    for first in np.unique(outputs[1:]):  # State 0 is the start, which no transition enters.
        column = np.append(first, outputs[1:])[:, None]
        machines.append(Automaton.unchecked(table, column, 0, alphabet, kind, classes).minimal())
    return min(machines, key=lambda each: each.n_states)
