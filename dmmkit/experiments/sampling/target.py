"""`Target`: a machine in the role of labelling strings.

A string's label is the machine's last output on it, and a trace is a string with a label at each
step. A don't-care is an output that the machine leaves open. A `Cube` is a vector of bits, such as
`1-0`, in which a dash is an open bit. A symbolic machine is one that formulas define, whose states
may be too many to list.

A uniform draw only runs the machine. The other draws look inside it, and so cost one minimization,
which is kept here. So is the cover: strings that take every transition and tell the states apart.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import MISSING, Kind, Machine
from dmmkit.automata.minimize import minimize
from dmmkit.automata.recode import spelled_out
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.errors import LimitError, MachineError
from dmmkit.experiments.sampling import covering

_MOST_SPELLED = 1024
"""A pattern's classes of characters are spelled out as symbols, up to this many characters. Past
that, as with `.` or `\\w`, the alphabet would swamp a learner, so each class is one symbol."""


@dataclass(frozen=True, eq=False)
class Target:
    machine: Machine

    @classmethod
    def of(cls, machine: Machine) -> "Target":
        """Prepare a deterministic machine, whose transitions may read sets of symbols."""
        machine.require_start()
        if not machine.is_symbolic:
            listed = machine.listed()
            classes = [each for each in listed.symbols if not isinstance(each, symbol_sets.Cube)]
            if sum(map(symbol_sets.size_of, classes)) <= _MOST_SPELLED:
                listed = spelled_out(listed)
            machine = _with_all_open_output(listed)
        if not machine.alphabet:
            raise MachineError("The machine has no symbols, so there are no strings to draw.")
        return cls(machine)

    @cached_property
    def is_small(self) -> bool:
        """Whether the target is quick to list and to cover."""
        if self.machine.n_states * len(self.machine.alphabet) > covering.MOST_STRINGS:
            return False
        return covering.transition_symbols(self.minimal) <= covering.MOST_SYMBOLS

    @cached_property
    def minimal(self) -> Automaton:
        """The smallest machine with the same labels and don't-cares, in breadth-first order."""
        try:
            if self.machine.is_symbolic and not self.machine.has_dont_cares:
                listed = self.machine.minimal()  # This is quicker than listing every state.
            else:
                listed = self.machine.listed()
        except LimitError as error:
            error.args = (f"{error} With --distribution uniform, no states need listing.",)
            raise
        # An output with open bits, such as `1-0`, counts as `100`, as learners are taught it.
        labels, codes = np.unique(alphabets.examples(listed.output_alphabet), return_inverse=True)
        # Minimizing must treat a don't-care as an output like any other. So it becomes output 0,
        # and the labels move up by one. Its code is `MISSING`, or -1, which reads the appended 0.
        outputs = np.append(codes + 1, 0).astype(np.int32)[listed.outputs]
        # Each output's name is the number of its label, by which it is changed back afterwards.
        names = tuple(map(str, range(MISSING, len(labels))))
        kind: Kind = "mealy" if listed.outputs_on_transitions else "moore"
        table, start, alphabet = listed.transitions, listed.start, listed.alphabet
        found = minimize(Automaton.unchecked(table, outputs, start, alphabet, kind, names))
        outputs = np.array([*map(int, found.output_alphabet), MISSING], np.int32)[found.outputs]
        return found.changed(outputs=outputs, output_alphabet=tuple(labels.tolist()))

    @cached_property
    def cover(self) -> covering.Cover:
        return covering.cover(self.minimal)

    @cached_property
    def has_unlabelled_strings(self) -> bool:
        """Whether some strings end in a don't-care. An output that is partly open is a label."""
        if self.machine.has_dont_cares and not self.machine.is_symbolic:
            return not self.machine.listed().specified.all()
        return self.machine.has_dont_cares

    @cached_property
    def gives_traces(self) -> bool:
        """Whether transitions give the outputs, and a labelled string has a label at every step."""
        if not self.machine.outputs_on_transitions:
            return False
        if not self.has_unlabelled_strings:
            return True
        # A trace cannot skip a step. So where a don't-care leads, all outputs must be don't-cares.
        is_open = self.minimal.outputs == MISSING  # Both tables are indexed by [state, symbol].
        return bool(is_open[self.minimal.transitions[is_open]].all())

    def labelled(self, strings: Strings, whole: bool = False) -> Sample:
        """Label the strings that have a label: as traces if possible, unless `whole` is true."""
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
        codes = np.array([*map(classes.index, names)], np.int32)[used.searchsorted(codes)]
        return Sample.from_codes(strings, codes, classes, per_step=per_step)


def _with_all_open_output(machine: Automaton) -> Automaton:
    """If outputs have open bits, write a missing output as `--…`, so that a trace can pass it."""
    names = machine.output_alphabet
    if not (machine.outputs_on_transitions and symbol_sets.has_sets(names)):
        return machine
    # A transition to an added dead state, past the written ones, stays a don't-care.
    passed = ~machine.specified & (machine.transitions < machine.written_states)
    outputs = np.where(passed, len(names), machine.outputs)
    names = (*names, symbol_sets.Cube("-" * len(names[0])))
    return machine.changed(outputs=outputs, output_alphabet=names) if passed.any() else machine
