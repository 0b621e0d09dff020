"""Convert models and machines to the plain arrays that the checker takes.

A model shows the checker its `Computation` (its operations and weights), or its table if it is an
automaton, or else only bounds of its own, on which a proof must then rest. A machine becomes a
`MooreTable`, which starts in state 0 and has an output for each state, or a `DecisionDiagram`,
which is a function of the last few symbols. A symbol's *delay* is how many steps ago it was read,
and the *padding* is what is taken to precede a short string. The checker lists a window's symbols
newest first, and a model lists them oldest first. Each conversion is linear in what it is given.
"""

from collections.abc import Sequence
from string import ascii_lowercase

import numpy as np

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import MISSING, Machine
from dmmkit.automata.pairs import PairSearch
from dmmkit.automata.recode import over
from dmmkit.checker.claims import FOREIGN, FREE, Bounds, Integers, MooreTable, Reals
from dmmkit.checker.recurrent import Dynamics, trusted_dynamics
from dmmkit.checker.windows import DecisionDiagram, Window, Wiring
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import Alphabet
from dmmkit.errors import LearnerError
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import constant
from dmmkit.models.answers import classes_of, kind_of
from dmmkit.models.computation import Computation, DescribedModel
from dmmkit.models.protocols import Model, SignalNames, SymbolicModel
from dmmkit.models.stateful import BoundedStatefulModel, States
from dmmkit.models.windowed import WindowedModel, checked_bounds, checked_start


class Unprovable(Exception):
    """The model shows too little for any proof. The argument says why."""


def weights_or_table(model: Model) -> Computation | MooreTable | None:
    """The model's network or table, or None if it gives only bounds of its own."""
    if isinstance(model, SymbolicModel):
        return moore_table(model.automaton, tuple(model.alphabet), classes_of(model))
    if isinstance(model, DescribedModel):
        try:
            network = model.computation()
        except LearnerError as error:
            raise Unprovable(f"No proof: {error}") from error
        if network != model.computation():
            raise Unprovable("No proof: the weights change from call to call, or are not numbers.")
        said = tuple(model.alphabet), classes_of(model), kind_of(model) == "mealy"
        if (network.alphabet, network.classes, network.mealy) != said:
            raise LearnerError("The model's computation has another alphabet or other classes.")
        return network
    if not isinstance(model, BoundedStatefulModel | WindowedModel):
        raise Unprovable("The model offers no bounds, so nothing can be proved.")
    return None


def own_bounds(model: Model) -> Dynamics | Window:
    """A model's own bounds, in the form in which the checker takes a network's."""
    n_symbols = len(model.alphabet)
    if isinstance(model, WindowedModel):
        start, depth = checked_start(model), int(model.depth)

        def scores(windows: Integers, length: int) -> Bounds:
            shown = windows[:, : min(depth, length) if start is None else depth]
            low, high, _ = checked_bounds(model, np.array(shown[:, ::-1], np.int32))
            return low, high

        padding = np.array(start or (), np.int64)[::-1]
        return Window(depth, n_symbols, padding, padded=start is not None, scores=scores)
    assert isinstance(model, BoundedStatefulModel)

    def step_bounds(low: Reals, high: Reals, symbols: Integers) -> Bounds:
        found = _ordered("step_bounds", model.step_bounds(low.copy(), high.copy(), symbols))
        if found[0].shape != low.shape:
            raise LearnerError("The model's step_bounds must give a box for each box.")
        return found

    def score_bounds(low: Reals, high: Reals) -> Bounds:
        least, most = _ordered("output_bounds", model.output_bounds(low.copy(), high.copy()))
        if least.shape[:1] != low.shape[:1]:
            raise LearnerError("The model's output_bounds must give a range for each box.")
        return least.reshape(len(low), -1), most.reshape(len(low), -1)

    return trusted_dynamics(np.asarray(model.start(), float), n_symbols, step_bounds, score_bounds)


def _ordered(method: str, given: tuple[States, States]) -> Bounds:
    low, high = (np.asarray(each, float) for each in given)
    if low.shape != high.shape or (low > high).any():
        raise LearnerError(f"The model's {method} gave a low bound above its high bound.")
    return low, high


def reads_alphabet(machine: Automaton, alphabet: Alphabet) -> bool:
    """Whether the machine can be restated over a model's alphabet."""
    # A class of characters may be partly used. An acceptor may lack symbols, since it rejects them.
    if set(machine.alphabet) - set(alphabet) and not symbol_sets.has_sets(machine.alphabet):
        return False
    return machine.is_acceptor or MISSING not in alphabets.positions(alphabet, machine.alphabet)


def moore_table(machine: Machine, alphabet: Alphabet, classes: tuple[str, ...]) -> MooreTable:
    """The machine's table, with symbols and outputs as positions in a model's own lists.

    An output that the model lacks is `FOREIGN`. A Mealy machine gets a state for each pair of a
    state and an output that enters it, and a new start state, whose output is `FREE` (any will do).
    """
    listed = over(machine.listed(), alphabet)
    known = {name: code for code, name in enumerate(classes)}
    codes = np.array([*(known.get(name, FOREIGN) for name in listed.output_alphabet), FREE])
    table, outputs = listed.transitions.astype(np.int64), codes[listed.outputs]  # -1 picks FREE.
    if listed.outputs_on_transitions:
        # Each pair is coded as one number. Subtracting FOREIGN, the least output, makes all >= 0.
        width = len(classes) - FOREIGN
        entered, copies = np.unique(table * width + outputs - FOREIGN, return_inverse=True)
        states, last = np.divmod(entered, width)
        moves = 1 + copies.reshape(table.shape)
        return MooreTable(moves[np.append(listed.start, states)], np.append(FREE, last + FOREIGN))
    order = np.arange(len(table))  # The start changes places with state 0.
    order[[0, listed.start]] = listed.start, 0
    return MooreTable(order[table[order]], outputs[order, 0])


def decision_diagram(function: MappingFunction, padding: tuple[int, ...]) -> DecisionDiagram:
    """The function's BDD. At delays older than it reads, it takes over the model's `padding`
    (newest first), so that the checker can see that both treat short strings alike."""
    rows, root = function.node_table
    nodes = np.array(rows, np.int64)  # Each row is a node's delay, then its children for 0 and 1.
    start = [*map(int, reversed(function.start)), *padding[function.depth :]]
    return DecisionDiagram(nodes[:, 0], nodes[:, 1:], np.array([root]), np.array(start, np.int64))


def reached_pairs(one: MooreTable, other: MooreTable) -> Integers:
    """The pairs of states that some word reaches, or only some of them if two outputs differ."""
    symbols, automata = tuple(map(str, range(one.transitions.shape[1]))), []
    for table in (one, other):
        moves, outputs = (np.array(each, np.int32, order="C") for each in table)
        automata.append(Automaton.unchecked(moves, outputs[:, None], 0, symbols, kind="moore"))
    search = PairSearch(automata[0], automata[1])
    search.counterexample()  # It stops at outputs that differ, which the checker will refuse.
    return np.column_stack([search.lefts, search.rights])


def wired_circuit(
    n_inputs: int,
    wiring: Wiring,
    functions: Sequence[MappingFunction],
    named: SignalNames | None = None,
) -> Circuit:
    """The circuit in which each function gives one output, from the signals that `wiring` names.

    The wiring numbers the inputs first, then the outputs, and last the constant 1. A wire that
    carries that constant is 0 before the string begins. It becomes a register `on`, which is 0 at
    the first step and 1 ever after. Signals get letters unless they are `named`.
    """
    letters = ascii_lowercase.replace("k", "")  # In equations, k is the time.
    inputs = list(letters[:n_inputs]) if n_inputs > 1 else ["u"]
    outputs = ["y", "z"][: len(functions)]
    if len(functions) > len(outputs):
        outputs = [f"y_{each}" for each in ascii_lowercase[: len(functions)]]
    if named is not None:
        inputs, outputs = map(list, named)
    names, on = [*inputs, *outputs], "on"
    while on in names:
        on += "_"
    signals = [  # A function's input of delay 0 is the last wire.
        Signal(names[signal], delay) if signal < len(names) else Signal(on, delay - 1)
        for signal, delay in np.transpose(wiring)[::-1].tolist()
    ]
    equations = [each.expression.renamed(lambda old: signals[old.delay]) for each in functions]
    uses_on = any(name == on for each in equations for name, _ in each.signals)
    registers = {on: constant(True)} if uses_on else {}
    return Circuit(dict(zip(outputs, equations, strict=True)), registers, inputs)
