"""The same behaviour in another form: other symbols, other output codes, or another kind.

Comparing two machines starts here, with `aligned`. A machine may be held as a table or, if it is
sparse or reads cubes of input bits, as edges. Each function keeps a machine of edges as edges where
its table would be large. All take time about linear in the size of the result.

A *cube* such as `1-0` is a set of bit vectors. An *acceptor* accepts or rejects each word. An
output's *code* is its position in a list of *texts*, or `MISSING` (-1) for a don't-care. A partial
machine's missing transitions lead to a dead state, which is added after the *written* ones.
"""

from collections.abc import Sequence

import numpy as np

from dmmkit import limits
from dmmkit.automata import sparse
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Edges, Positions, Table, spread
from dmmkit.automata.machine import MISSING
from dmmkit.automata.sparse import SMALL_TABLE, EdgeList
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import Alphabet
from dmmkit.errors import MachineError
from dmmkit.support import phrases


def over(machine: Automaton, alphabet: Alphabet) -> Automaton:
    """The same machine over another alphabet.

    That may reorder the old symbols, or split the classes of characters among them. For an acceptor
    it may also add symbols, which are rejected.
    """
    if alphabet == machine.alphabet:
        return machine
    if machine.is_acceptor and not machine.input_bits and _suits_edges(machine, alphabet):
        # The new columns of each old symbol. A new symbol's position is -1, which is the last list.
        parts: list[list[int]] = [[] for _ in range(len(machine.symbols) + 1)]
        for column, old in enumerate(alphabets.positions(alphabet, machine.symbols)):
            parts[old].append(column)
        edges, _ = machine.edges.relabelled(alphabet, parts[:-1])
        sorted_edges, _ = edges.canonical()
        return EdgeList.of(machine)._replace(edges=sorted_edges).machine()
    columns = alphabets.positions(alphabet, machine.alphabet)  # Each new symbol's old column.
    limits.TRANSITIONS.check(machine.n_states * len(columns), "That is {} transitions")
    table, outputs = machine.transitions, machine.outputs
    if MISSING in columns:
        # A new symbol's column is -1. So add a last column, which leads to a new last, dead state.
        table = np.pad(table, (0, 1), constant_values=machine.n_states)
        outputs = np.pad(outputs, ((0, 1), (0, 0)))
        machine = machine.changed(names=None, is_partial=False)
    elif machine.outputs_on_transitions:
        outputs = outputs.take(columns, axis=1)
    return machine.changed(
        transitions=table.take(columns, axis=1), outputs=outputs, alphabet=alphabet
    )


def _suits_edges(machine: Automaton, alphabet: Alphabet) -> bool:
    """Whether the new table would be large and have gaps. Edges also need sorted symbols."""
    widened = len(alphabet) > len(machine.alphabet)
    large = machine.n_states * len(alphabet) > SMALL_TABLE
    in_order = large and alphabet == alphabets.sorted_alphabet(alphabet)
    return in_order and (widened or machine.is_sparse)


def canonical_symbols(machine: Automaton) -> Automaton:
    return over(machine, alphabets.sorted_alphabet(machine.alphabet))


def spelled_out(machine: Automaton) -> Automaton:
    """The machine with each set of input symbols listed one by one."""
    if not symbol_sets.has_sets(machine.symbols):
        return machine
    largest = max(map(symbol_sets.size_of, machine.symbols))
    limits.ALPHABET.check(largest, "One of its sets stands for {} symbols")
    return EdgeList.of(machine)._replace(edges=machine.edges.spelled_out()).machine()


def with_output_alphabet(machine: Automaton, texts: Alphabet) -> Automaton:
    """The machine with its outputs coded by a list that holds all those that it gives."""
    if texts == machine.output_alphabet:
        return machine
    code = alphabets.symbol_codes(texts)
    codes = [code.get(text, MISSING) for text in machine.output_alphabet]
    return machine.recoded(np.array([*codes, MISSING], np.int32), texts)


def aligned(first: Automaton, second: Automaton) -> tuple[Automaton, Automaton]:
    """Two machines with the same columns and output codes, so that their rows can be compared.

    Where they have don't-cares, `cubes.conflicts` says which outputs differ.
    """
    for machine in (first, second):
        machine.require_answers()
        machine.require_start()
    if first.input_bits and second.input_bits and first.input_bits != second.input_bits:
        raise MachineError(
            f"One machine reads {first.input_bits} bits at a time, the other {second.input_bits}."
        )
    if first.alphabet != second.alphabet:
        alphabet = shared_alphabet(first, second)
        first, second = over(first, alphabet), over(second, alphabet)
    if first.outputs_on_transitions or second.outputs_on_transitions:
        first, second = as_mealy(first), as_mealy(second)
    if first.output_alphabet != second.output_alphabet:
        outputs = tuple(sorted({*first.output_alphabet, *second.output_alphabet}))
        first, second = with_output_alphabet(first, outputs), with_output_alphabet(second, outputs)
    return first, second


def shared_alphabet(first: Automaton, second: Automaton) -> Alphabet:
    """The union of the alphabets, where an acceptor rejects words with symbols that it lacks."""
    union = alphabets.union(first.alphabet, second.alphabet)
    # For each machine, a mask of the union's symbols that it has.
    ours = np.array(alphabets.positions(union, first.alphabet)) != MISSING
    theirs = np.array(alphabets.positions(union, second.alphabet)) != MISSING
    masks = (first, ours), (second, theirs)
    if lacking := [machine for machine, has in masks if machine.has_outputs and not has.all()]:
        cause = f"a {lacking[0].title} has no output for a symbol that it lacks"
    elif ours.any() and theirs.any() and not (ours & theirs).any():
        cause = "they share no symbol"
    else:
        return union
    raise MachineError(
        f"The alphabets differ, {phrases.alphabet_text(first.alphabet)} against "
        f"{phrases.alphabet_text(second.alphabet)}, and {cause}."
    )


def complement(acceptor: Automaton) -> Automaton:
    """Swap accepting and rejecting. An added dead state then accepts, so it becomes written."""
    return acceptor.completed().recoded(np.array([1, 0, MISSING], np.int32), alphabets.BINARY)


def as_mealy(machine: Automaton) -> Automaton:
    """Give each transition the output of the state that it enters."""
    machine.require_answers()
    if machine.outputs_on_transitions:
        return machine
    if machine.is_acceptor:  # Its added dead state gives real outputs, so it becomes written.
        machine = machine.completed()
    if not (machine.input_bits or machine.is_sparse):
        return machine.changed(kind="mealy", outputs=machine.state_outputs[machine.transitions])
    parts = EdgeList.of(machine)
    edges = parts.edges._replace(outputs=parts.state_outputs[parts.edges.targets])
    return sparse.from_edges(**parts._replace(kind="mealy", edges=edges)._asdict())


def as_moore(machine: Automaton) -> Automaton:
    """Split each state of a Mealy machine by the outputs with which it is entered.

    The Moore machine needs an output before its first input, which the Mealy machine does not give.
    So it starts in the first copy of the old start, whose output is the least with which that state
    is entered. A state that is never entered gets the first output of the whole machine or, if the
    machine has don't-cares, a don't-care.
    """
    machine.require_answers()
    if machine.kind == "moore":
        return machine
    if machine.is_acceptor:
        parts = EdgeList.of(machine.completed())
        return sparse.from_edges(**parts._replace(kind="moore")._asdict())
    texts, edges = (*(machine.output_alphabet or ("0",)), None), machine.edges
    old_states, outputs, copy_entered = _copies(machine, n_texts=len(texts))
    # Each copy gets all the edges of its old state, which are `bounds[s]` to `bounds[s + 1]`.
    bounds = edges.bounds(machine.n_states)
    n_edges = np.diff(bounds)[old_states]
    limits.TRANSITIONS.check(int(n_edges.sum()), "That is {} transitions")
    sources, old_edges = spread(begins=bounds[old_states], counts=n_edges)
    copied = Edges(edges.symbols, sources, edges.labels[old_edges], copy_entered[old_edges])
    start = int(np.searchsorted(old_states, machine.start)) if machine.has_start else None
    names = _names_of_copies(machine, old_states, outputs, texts)
    return sparse.from_edges("moore", len(old_states), copied, outputs, texts, start, names)


def _copies(mealy: Automaton, n_texts: int) -> tuple[Positions, Positions, Table]:
    """List the new states: a copy of each old state for each output with which it is entered.

    The results are each copy's old state and its output, in sorted order, and the copy that each
    old edge enters. Of the `n_texts` output codes, the last stands for a don't-care.
    """
    edges, dead, dont_care = mealy.edges, mealy.n_states - 1, n_texts - 1
    assert edges.outputs is not None
    targets = np.where(edges.targets == MISSING, dead, edges.targets).astype(np.int64)
    outputs = np.where(edges.outputs == MISSING, dont_care, edges.outputs)
    # A state and an output are packed in one number, so that numpy can sort and search the pairs.
    entered = targets * n_texts + outputs
    never_entered = np.setdiff1d(np.arange(mealy.written_states), edges.targets)
    default_output = dont_care if mealy.has_dont_cares else 0
    copies = np.union1d(entered, never_entered * n_texts + default_output)
    return copies // n_texts, copies % n_texts, np.searchsorted(copies, entered).astype(np.int32)


def _names_of_copies(
    mealy: Automaton, old_states: Positions, outputs: Positions, texts: Sequence[str | None]
) -> list[str] | None:
    """Name the copies of a split state `q` as `q,0` and `q,1`. With None, all go by numbers."""
    if mealy.given_names is None:
        return None
    old_names, is_split = mealy.names, np.bincount(old_states) > 1
    names = [
        f"{old_names[state]},{texts[output] or '-'}" if is_split[state] else old_names[state]
        for state, output in zip(old_states.tolist(), outputs.tolist(), strict=True)
    ]
    return names if len(set(names)) == len(names) else None  # A copy's name may be taken.
