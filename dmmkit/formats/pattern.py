"""The formats `regex` and `textbook`: an acceptor's regular expression, alone on one line.

They are only written. A user gives a pattern directly, as `regex:…`, and never in a file.
"""

from typing import NoReturn

import numpy as np

from dmmkit.automata.machine import Machine
from dmmkit.automata.patterns.write import pattern_of
from dmmkit.automata.sparse import from_edges
from dmmkit.data.alphabets import BINARY
from dmmkit.formats.source import Source, Target


def read(source: Source) -> NoReturn:
    raise source.error("a pattern is given as regex:PATTERN or textbook:PATTERN, not in a file.")


def write(machine: Machine, target: Target) -> str:
    if machine.kind == "moore" and set(machine.output_alphabet) <= set(BINARY):
        machine.require_specified()
        moore = machine.listed()  # It becomes an acceptor, in which the output 1 accepts.
        bits = np.array([*map(int, moore.output_alphabet)], np.int32)[moore.state_outputs]
        machine = from_edges("dfa", moore.n_states, moore.edges, bits, start=moore.given_start)
    machine.require_acceptor("have patterns")
    machine.require_specified()
    return pattern_of(machine.minimal(), syntax=target.format) + "\n"
