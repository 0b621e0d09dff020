"""An acceptor as a pattern, alone on one line."""

from typing import NoReturn

import numpy as np

from dmmkit.automata import sparse
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.automata.patterns.write import pattern_of
from dmmkit.data.alphabets import BINARY
from dmmkit.formats.source import Source, Target
from dmmkit.logic.build import minimal_automaton
from dmmkit.logic.function import MappingFunction


def read(source: Source) -> NoReturn:
    raise source.error("a pattern is given as regex:PATTERN or textbook:PATTERN, not in a file.")


def write(machine: Machine, target: Target) -> str:
    if machine.kind == "moore" and set(machine.output_alphabet) <= set(BINARY):
        machine.require_specified()
        machine = _acceptor(machine.listed())
    machine.require_acceptor("have patterns")
    machine.require_specified()
    listed = (
        minimal_automaton(machine) if isinstance(machine, MappingFunction) else machine.listed()
    )
    return pattern_of(listed, target.format) + "\n"


def _acceptor(moore: Automaton) -> Automaton:
    """A state accepts if its output is 1."""
    accepting = np.array([*map(int, moore.output_alphabet)], np.int32)[moore.state_outputs]
    return sparse.from_edges(
        "dfa", moore.n_states, moore.edges, accepting, BINARY, moore.given_start
    )
