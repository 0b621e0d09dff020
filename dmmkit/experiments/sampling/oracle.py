"""`Oracle`: a target, as what labels strings. It keeps what draws have found out about it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dmmkit.analysis.minimize import minimize
from dmmkit.analysis.scores import machine_outputs
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import MISSING, Machine
from dmmkit.automata.recode import spelled_out
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.errors import LimitError, MachineError
from dmmkit.experiments.sampling.covering import (
    MOST_STRINGS,
    MOST_SYMBOLS,
    CoveringSet,
    move_symbols,
)
from dmmkit.experiments.sampling.graph import Graph
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.function import MappingFunction

_MOST_SPELLED = 1024
"""Characters. Past this, as with `.` or `\\w`, each of the machine's classes is one symbol."""


@dataclass(frozen=True, eq=False)
class Oracle:
    machine: Machine
    """Deterministic, and over the symbols that are drawn."""

    @classmethod
    def of(cls, machine: Machine) -> "Oracle":
        machine.require_start()
        if isinstance(machine, Automaton):
            classes = [each for each in machine.symbols if not isinstance(each, symbol_sets.Cube)]
            if sum(map(symbol_sets.size_of, classes)) <= _MOST_SPELLED:
                machine = spelled_out(machine)
            if machine.kind == "mealy" and symbol_sets.has_sets(machine.output_alphabet):
                machine = _with_open_cube(machine)
        if not machine.alphabet:
            raise MachineError("The machine has no symbols, so there are no strings to draw.")
        return cls(machine)

    @property
    def is_formula(self) -> bool:
        """Whether its state is nothing but delay lines, which uniform strings fill in every way."""
        if isinstance(self.machine, Circuit):
            return not self.machine.registers
        return isinstance(self.machine, MappingFunction)

    @cached_property
    def is_small(self) -> bool:
        """Whether it is quick to list and to cover."""
        transitions = self.machine.n_states * len(self.machine.alphabet)
        return transitions <= MOST_STRINGS and move_symbols(self.graph) <= MOST_SYMBOLS

    @cached_property
    def graph(self) -> Graph:
        found = self.machine
        try:
            if not (isinstance(found, Automaton) or found.has_dont_cares):
                found = minimize(found)
            return Graph.of(found.listed())
        except LimitError as error:
            error.args = (f"{error} Only --distribution uniform need not list the target.",)
            raise

    @cached_property
    def cover(self) -> CoveringSet:
        return CoveringSet.of(self.graph)

    @cached_property
    def leaves_strings_open(self) -> bool:
        """Whether some strings have no label. An output that is open in part is still one."""
        if isinstance(self.machine, Automaton) and self.machine.has_dont_cares:
            return not self.machine.specified.all()
        return self.machine.has_dont_cares

    @cached_property
    def gives_traces(self) -> bool:
        """A trace cannot skip a step, so after a don't-care there must be nothing but more."""
        if self.machine.kind != "mealy" or not self.leaves_strings_open:
            return self.machine.kind == "mealy"
        is_open = self.graph.after == MISSING
        return bool(is_open[self.graph.table[is_open]].all())

    def labelled(self, strings: Strings, whole: bool = False) -> Sample:
        """Traces if it gives them, unless only the last output of each `whole` string counts.

        A string whose last output is wholly a don't-care is left out.
        """
        if self.leaves_strings_open or (whole and self.machine.kind == "mealy"):
            strings = strings.take(self.machine.final_outputs(strings) != MISSING)
        per_step = self.gives_traces and not whole
        codes = machine_outputs(self.machine, strings, per_step)
        if (outputs := self.machine.output_alphabet) == alphabets.BINARY:
            return Sample.from_codes(strings, codes, per_step=per_step)
        used = np.unique(codes)
        names = [str(outputs[code]) for code in used]
        binary = set(outputs) <= set(alphabets.BINARY)
        classes = alphabets.BINARY if binary else alphabets.sorted_alphabet(names)
        recode = np.array([classes.index(name) for name in names], np.int32)
        return Sample.from_codes(
            strings, recode[used.searchsorted(codes)], classes, per_step=per_step
        )


def _with_open_cube(machine: Automaton) -> Automaton:
    """Among outputs with open bits, one with all open is a label too, so a trace can go on."""
    passed = ~machine.specified & (machine.transitions < machine.written_states)
    if not passed.any():
        return machine
    names = machine.output_alphabet
    outputs = np.where(passed, len(names), machine.outputs)
    all_open = symbol_sets.Cube("-" * len(names[0]))
    return machine.changed(outputs=outputs, output_alphabet=(*names, all_open))
