"""`Oracle`: a target machine in the role of labelling strings.

It also caches what the draws need to know about the target, each found on first use: its table of
transitions and labels, and its cover, the strings that take every transition and tell every two
states apart. Both need the target's states listed, which a uniform draw avoids.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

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
    transition_symbols,
)
from dmmkit.experiments.sampling.target_tables import TargetTables

_MOST_SPELLED = 1024
"""A pattern's classes of characters are spelled out as symbols, up to this many characters. Past
that, as with `.` or `\\w`, the alphabet would swamp a learner, so each class is one symbol."""


@dataclass(frozen=True, eq=False)
class Oracle:
    machine: Machine
    """The target, which is deterministic and reads the symbols that are drawn."""

    @classmethod
    def of(cls, machine: Machine) -> "Oracle":
        """Prepare a deterministic machine, whose transitions may read sets of symbols."""
        machine.require_start()
        if not machine.is_symbolic:  # A symbolic one is defined by formulas, and stays unlisted.
            listed = machine.listed()
            classes = [each for each in listed.symbols if not isinstance(each, symbol_sets.Cube)]
            if sum(map(symbol_sets.size_of, classes)) <= _MOST_SPELLED:
                listed = spelled_out(listed)
            if listed.outputs_on_transitions and symbol_sets.has_sets(listed.output_alphabet):
                listed = _with_all_open_output(listed)
            machine = listed
        if not machine.alphabet:
            raise MachineError("The machine has no symbols, so there are no strings to draw.")
        return cls(machine)

    @property
    def has_only_delay_lines(self) -> bool:
        """Whether the target's state is only past signals, which uniform strings vary in full."""
        circuit = self.machine.as_circuit()
        return self.machine.is_symbolic and not (circuit and circuit.registers)

    @cached_property
    def is_small(self) -> bool:
        """Whether the target is quick to list and to cover."""
        transitions = self.machine.n_states * len(self.machine.alphabet)
        return transitions <= MOST_STRINGS and transition_symbols(self.tables) <= MOST_SYMBOLS

    @cached_property
    def tables(self) -> TargetTables:
        try:
            is_quicker = self.machine.is_symbolic and not self.machine.has_dont_cares
            return TargetTables.of(self.machine.minimal() if is_quicker else self.machine.listed())
        except LimitError as error:
            error.args = (f"{error} With --distribution uniform, no states need listing.",)
            raise

    @cached_property
    def cover(self) -> CoveringSet:
        return CoveringSet.of(self.tables)

    @cached_property
    def has_unlabelled_strings(self) -> bool:
        """Whether some strings end in a don't-care. An output that is partly open is a label."""
        if self.machine.has_dont_cares and not self.machine.is_symbolic:
            return not self.machine.listed().specified.all()
        return self.machine.has_dont_cares

    @cached_property
    def gives_traces(self) -> bool:
        """Whether strings are labelled at each step, as a Mealy machine's usually are."""
        if not self.machine.outputs_on_transitions or not self.has_unlabelled_strings:
            return self.machine.outputs_on_transitions
        # A trace cannot skip a step. So where a don't-care leads, all outputs must be don't-cares.
        is_open = self.tables.after == MISSING
        return bool(is_open[self.tables.table[is_open]].all())

    def labelled(self, strings: Strings, whole: bool = False) -> Sample:
        """Label the strings, as traces if the target gives them and `whole` is not asked for.

        A string whose last output is wholly a don't-care is left out.
        """
        if self.has_unlabelled_strings or (whole and self.machine.outputs_on_transitions):
            strings = strings.take(self.machine.final_outputs(strings) != MISSING)
        per_step = self.gives_traces and not whole
        codes = (self.machine.step_outputs if per_step else self.machine.final_outputs)(strings)
        if (outputs := self.machine.output_alphabet) == alphabets.BINARY:
            return Sample.from_codes(strings, codes, per_step=per_step)
        # The sample's classes are only the outputs that occur, since a circuit may have very many.
        used = np.unique(codes)
        names = [str(outputs[code]) for code in used]
        binary = set(outputs) <= set(alphabets.BINARY)
        classes = alphabets.BINARY if binary else alphabets.sorted_alphabet(names)
        recode = np.array([classes.index(name) for name in names], np.int32)
        return Sample.from_codes(
            strings, recode[used.searchsorted(codes)], classes, per_step=per_step
        )


def _with_all_open_output(machine: Automaton) -> Automaton:
    """Give each written transition that has no output the label `--…`, so a trace can pass it."""
    passed = ~machine.specified & (machine.transitions < machine.written_states)
    if not passed.any():
        return machine
    names = machine.output_alphabet
    outputs = np.where(passed, len(names), machine.outputs)
    all_open = symbol_sets.Cube("-" * len(names[0]))
    return machine.changed(outputs=outputs, output_alphabet=(*names, all_open))
