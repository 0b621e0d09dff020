"""An acceptor as a pattern, alone on one line."""

from typing import NoReturn

from dmmkit.automata.machine import Machine
from dmmkit.automata.patterns.write import pattern_of
from dmmkit.formats.source import Source, Target
from dmmkit.logic.build import minimal_automaton
from dmmkit.logic.function import MappingFunction


def read(source: Source) -> NoReturn:
    raise source.error("a pattern is given as regex:PATTERN or textbook:PATTERN, not in a file.")


def write(machine: Machine, target: Target) -> str:
    machine.require_acceptor("have patterns")
    machine.require_specified()
    listed = (
        minimal_automaton(machine) if isinstance(machine, MappingFunction) else machine.listed()
    )
    return pattern_of(listed, target.format) + "\n"
