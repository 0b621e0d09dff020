"""A hardware machine as an engineer draws it: named states, and conditions on named signals.

An edge says when it is taken, as in `go & ~ack`. An output that the state alone decides stands in
the state, and any other follows a slash on the edge. Outputs that are 0 are left out. A design (a
circuit read from a hardware file) that is too large to show is drawn by its state registers alone.
A `Word` is a port or a register, with its bits. A condition is a binary decision diagram (`Bdd`).
A state's `Behaviour` has the condition for each of its `targets`, the function of each bit of its
`outputs`, and the values that the variables can have together, which are called `possible`.

A word's `values` are the names of its codes, such as IDLE. A register that is copied into a drawn
one, such as a state to return to, is *followed*: only the values that it can have are considered.
A circuit's state is keyed by the string of its drawn bits. A text that was cut short contains `…`.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise

from dmmkit.automata.design import Word, words_of
from dmmkit.automata.machine import Machine
from dmmkit.drawing.condition_text import condition_text, formula_text, short_formula
from dmmkit.drawing.machine_graph import LONGEST_ON_EDGE, Arrow, MachineGraph
from dmmkit.errors import LimitError, MachineError, unknown
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.circuit import Circuit, names_text
from dmmkit.logic.controller import (
    Behaviour,
    Controller,
    followed_registers,
    main_register,
    state_registers,
)
from dmmkit.logic.signals import Signal

_WHOLE_STATES = 24  # With more, a design's state register says more than all its registers do.
_EDGES_PER_STATE = 4  # With more, machines that run side by side are clearer one at a time.
_MOST_STATES, _MOST_EDGES = 256, 1024  # No layout has room for the labels of more.
_STATES_FOR_COMMON_EDGE = 7  # With fewer states, an edge from each is clearer than a sentence.
_LONG_CONDITION = 30  # In characters. Past this, a state's loop or longest condition is `else`.


def condition_graph(machine: Machine) -> "ConditionGraph | None":
    """The graph of a machine with named signals and no don't-cares, or None to draw its bits."""
    if (circuit := machine.as_circuit()) is None:
        is_drawable = machine.outputs_on_transitions and machine.n_states <= _MOST_STATES
        return _of_listed(machine) if is_drawable else None
    chosen = state_registers(circuit.design.registers) if circuit.design else []
    # The first that is legible wins: the whole design, its state registers, or the main one.
    # If none is legible, the one with the fewest edges wins.
    choices: list[list[Word]] = [[]]
    if 0 < sum(len(word.bits) for word in chosen) < len(circuit.stored):
        choices.append(chosen)
    if len(chosen) > 1:
        choices.append([main_register(chosen)])
    if chosen and _is_one_register_and_its_copies(circuit, main_register(chosen)):
        choices = [[main_register(chosen)]]
    graphs = []
    for alone in choices:
        with suppress(LimitError):
            most = _MOST_STATES if alone is choices[-1] else _WHOLE_STATES
            graphs.append(_of_circuit(circuit, alone, most))
            if len(choices) > 1 and graphs[-1].is_legible:
                return graphs[-1]
    return min(graphs, key=lambda graph: graph.n_moves, default=None)


def _is_one_register_and_its_copies(circuit: Circuit, register: Word) -> bool:
    """Whether it is a part of a design, with only this register and some that are copied to it."""
    if circuit.design is None or circuit.design.ports or len(circuit.design.registers) == 1:
        return False
    followed = followed_registers(circuit, list(map(Signal, register.bits)))
    return len(followed) == len(circuit.design.registers) - 1


def _of_circuit(circuit: Circuit, alone: list[Word], most: int) -> "ConditionGraph":
    """The graph of the registers that are drawn `alone`, or of all if that list is empty."""
    design, notes = circuit.design, []
    held = [Signal(bit) for word in alone for bit in word.bits]
    controller = Controller(circuit, held or circuit.stored)
    states = controller.search(most)
    if sum(len(each.targets) for each in states.values()) > _MOST_EDGES:
        raise LimitError(f"It has more than {_MOST_EDGES:,} edges.")
    has_words = design and any(word.values or len(word.bits) > 1 for word in design.registers)
    if design is None or not (alone or has_words):  # States are then named by single bits.
        names = {state: circuit.name(state) for state in states}
        outputs = controller.outputs
        if design and len(states) > 2 and all(state.count("1") == 1 for state in states):
            names = {state: design.registers[state.index("1")].name for state in states}
            outputs = [word for word in outputs if word.name not in names.values()]
            notes.append("A state is named by the one register that is 1.")
        else:
            notes.append(f"A state is named by {' '.join(map(str, circuit.stored))}.")
        return ConditionGraph(circuit, states, names, controller.variables, outputs, notes)
    if not alone and not design.ports:  # A design has no ports if only a part of it was read.
        notes.append("This is one part of the design, with what it reads from the rest as inputs.")
    if alone:
        others = [word.name for word in state_registers(design.registers) if word not in alone]
        design = design._replace(registers=tuple(alone))
        shown = names_text("register", [word.name for word in alone])
        notes.append(
            f"The whole design is too large to show. This is the machine of the {shown} alone, "
            "with what it reads from other registers as free inputs."
        )
        if followed := [word.name for word in controller.followed]:
            notes[0] += f" Only the values that can occur in {', '.join(followed)} are shown."
        if others:
            notes[0] += f" --state draws the {names_text('register', others)}."
    names = {state: design.state_name(state) for state in states}
    # A register that is also a port needs showing only once: as a state's name, or as its output.
    named = {word.name for word in design.registers if word.values or len(design.registers) == 1}
    outputs = [word for word in controller.outputs if word.name not in named]
    if named:
        repeated = "|".join(re.escape(word.name) for word in outputs)
        assignment = rf"(?<!\S)(?:{repeated})=\S+ ?"  # Such as `busy=1`, within a state's name.
        names = {state: re.sub(assignment, "", name).strip() for state, name in names.items()}
    end = 0
    for word in design.registers:
        begin, end = end, end + len(word.bits)
        reached = {int(state[begin:end], 2) for state in states}
        if missing := [name for value, name in word.values.items() if value not in reached]:
            notes.append(f"The start does not reach the {names_text('state', missing)}.")
    omitted = [
        word.name for word in design.words(circuit.outputs) if word not in controller.outputs
    ]
    if omitted:
        notes.append(f"The diagram leaves out the {names_text('output', omitted)}.")
    variables = controller.variables
    graph = ConditionGraph(circuit, states, names, variables, outputs, notes, bool(omitted))
    graph.caveat = notes[0] if alone else None  # It warns the user that only a part is drawn.
    graph.held = list(map(circuit.stored.index, held))
    return graph


def _of_listed(machine: Machine) -> "ConditionGraph":
    """The graph of a Mealy machine with no don't-cares, whose symbols and outputs are bits."""
    listed, states, never = machine.listed(), {}, bdd.constant(False)
    for state in sorted(range(listed.n_states), key=lambda state: state != listed.start):
        targets: dict[str, Bdd] = {}
        outputs = dict.fromkeys(machine.output_names, never)
        for _, symbol, target, output in listed.moves(state):
            inputs = bdd.cube(symbol[::-1]) if machine.input_names else ~never
            targets[str(target)] = targets.get(str(target), never) | inputs
            for bit, digit in zip(machine.output_names, output or "", strict=False):
                outputs[bit] |= inputs if digit == "1" else never
        states[str(state)] = Behaviour(targets, outputs, possible=~never)
    names = {state: listed.name(int(state)) for state in states}
    words = (machine.design.words if machine.design else words_of)(machine.output_names)
    return ConditionGraph(machine, states, names, machine.input_names, words, [])


class ConditionGraph(MachineGraph):
    """The first of its states is the start. An arrow's symbol is the text of its condition."""

    has_conditions = True
    held: Sequence[int] = ()
    """The positions of the drawn bits among a circuit's, if it has others."""

    def __init__(
        self,
        machine: Machine,
        states: Mapping[str, Behaviour],
        names: Mapping[str, str],
        variables: Sequence[str],
        outputs: Sequence[Word],
        notes: list[str],
        omits_outputs: bool = False,
    ) -> None:
        n_moves = sum(len(each.targets) for each in states.values())
        super().__init__(machine, machine.symbols, start=0, n_moves=n_moves)
        self.size, self.notes, self._variables = len(states), notes, variables
        self._keys, self._names = list(states), list(names.values())
        self._states = list(states.values())
        self._text = cache(
            lambda function, cared_for: condition_text(function, variables, ~cared_for)
        )
        self._moore = [
            word
            for word in outputs
            if all(_value(word, each, each.possible) is not None for each in self._states)
        ]
        self._mealy = [word for word in outputs if word not in self._moore]
        if outputs:
            subject = "Other outputs" if omits_outputs else "Outputs"
            notes.append(f"{subject} that are not shown are 0.")

    @property
    def is_legible(self) -> bool:
        """Whether it has few edges for its size, and no condition that is too long to write."""
        if self.n_moves > _EDGES_PER_STATE * self.size:
            return False
        texts = (move.symbol for state in range(self.size) for move in self.moves(state))
        return not any("…" in text or len(text) > LONGEST_ON_EDGE for text in texts)

    def note_common_edges(self) -> None:
        """Put a sentence in place of an edge that every state has, as on an abort."""
        if self.size < _STATES_FOR_COMMON_EDGE or self._mealy:
            return
        possible = bdd.combine("and", (each.possible for each in self._states))
        for target, name in zip(self._keys, self._names, strict=True):
            conditions = (each.targets.get(target, ~each.possible) for each in self._states)
            common = bdd.combine("and", [possible, *conditions])
            if not common.satisfiable() or common == possible:
                continue
            if (formula := short_formula(common, free=~possible)) is None:
                continue
            # A state may allow values that another does not, so the formula is tested in each.
            holds = formula.to_bdd()
            if not all((holds & b.possible).imp(b.targets[target]).valid() for b in self._states):
                continue
            note = f"From every state, {formula_text(formula, self._variables)} leads to {name}."
            self.notes = [f"{note} The edges are for when that does not hold.", *self.notes]
            for state, (targets, outputs, allowed) in enumerate(self._states):
                narrowed = {key: bdd.without(when, holds) for key, when in targets.items()}
                left = {key: when for key, when in narrowed.items() if when.satisfiable()}
                self._states[state] = Behaviour(left, outputs, bdd.without(allowed, holds))
            return

    def name(self, state: int) -> str:
        return self._names[state]

    def find(self, name: str | int) -> int:
        for names in (self._names, self._keys):
            if name in names:
                return names.index(str(name))
        raise MachineError(unknown("state", name, self._names))

    def answer(self, state: int) -> str | None:
        behaviour = self._states[state]
        return self._outputs(self._moore, behaviour, behaviour.possible) if self._moore else None

    def moves(self, state: int) -> list[Arrow]:
        behaviour = self._states[state]
        texts = {t: self._text(when, behaviour.possible) for t, when in behaviour.targets.items()}
        longest = max(texts, key=lambda target: len(texts[target]))
        if len(texts) == 1:
            texts[longest] = "always"
        elif cut_short := [target for target in texts if "…" in texts[target]]:
            texts[min(cut_short, key=lambda target: len(texts[target]))] = "else"
        elif len(texts[longest]) > _LONG_CONDITION:
            texts[self._keys[state] if self._keys[state] in texts else longest] = "else"
        return [
            Arrow(state, texts[t], self._keys.index(t), self._outputs(self._mealy, behaviour, when))
            for t, when in behaviour.targets.items()
        ]

    def walk(self, word: Sequence[str]) -> list[Arrow]:
        keys = [str(state) for state in self.machine.path(word)]
        if self.held:
            keys = ["".join(key[at] for at in self.held) for key in keys]
        return [
            next(move for move in self.moves(source) if move.target == target)
            for source, target in pairwise(map(self._keys.index, keys))
        ]

    def successors(self, state: int) -> Iterable[int]:
        return map(self._keys.index, self._states[state].targets)

    def predecessors(self, state: int) -> Iterable[int]:
        return [other for other in range(self.size) if state in self.successors(other)]

    def _outputs(self, words: Sequence[Word], behaviour: Behaviour, when: Bdd) -> str:
        """Some outputs under a condition: `busy` if that is 1, `sel=2`, or `ready=~full`."""
        parts = []
        for word in words:
            value = _value(word, behaviour, when)
            if value is None:
                bits = [self._text(behaviour.outputs[bit], when) for bit in word.bits]
                shown = bits[0]
                if len(bits) > 1:  # Several bits are written only if they copy one other word.
                    is_copy = len(words_of(bits)) == 1 and len(set(bits)) == len(bits)
                    shown = words_of(bits)[0].name if is_copy else "…"
                parts.append(f"{word.name}=({shown})" if " " in shown else f"{word.name}={shown}")
            elif value:
                parts.append(f"{word.name}={value}" if len(word.bits) > 1 else word.bits[0])
        return ", ".join(parts)


def _value(word: Word, behaviour: Behaviour, when: Bdd) -> int | None:
    """The one value that a word has under a condition, or None if it has several."""
    value = 0
    for bit in map(behaviour.outputs.__getitem__, word.bits):
        if (is_one := (bit & when).satisfiable()) and bdd.without(when, bit).satisfiable():
            return None
        value = 2 * value + is_one
    return value
