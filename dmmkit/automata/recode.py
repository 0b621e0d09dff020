"""The same behaviour in another form: other symbols, other output codes, or another kind.

Comparing two machines starts here, with `aligned`. A machine may be held as a table or, if it is
sparse or reads cubes of input bits, as edges. Each function keeps a machine of edges as edges where
its table would be large. All take time about linear in the size of the result.
"""

import numpy as np

from dmmkit import limits
from dmmkit.automata import sparse
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edge_storage import SMALL_TABLE
from dmmkit.automata.edges import Edges, spread
from dmmkit.automata.machine import MISSING
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import Alphabet
from dmmkit.errors import MachineError
from dmmkit.support import phrases


def over(machine: Automaton, alphabet: Alphabet) -> Automaton:
    """The machine over a reordered or refined alphabet, or an acceptor over a larger one."""
    if alphabet == machine.alphabet:
        return machine
    if machine.is_acceptor and not machine.input_bits and _suits_edges(machine, alphabet):
        # The new columns of each old symbol. The last list takes those that no old symbol has.
        parts: list[list[int]] = [[] for _ in range(len(machine.symbols) + 1)]
        for column, old in enumerate(alphabets.positions(alphabet, machine.symbols)):
            parts[old].append(column)
        edges, _ = machine.edges.relabelled(alphabet, parts[:-1])
        return sparse.with_edges(machine, edges.canonical()[0])
    columns = alphabets.positions(alphabet, machine.alphabet)
    limits.TRANSITIONS.check(machine.n_states * len(columns), "That is {} transitions")
    table, outputs = machine.transitions, machine.outputs
    if MISSING in columns:
        # A last column and a last row: new symbols lead to a new dead state.
        table = np.pad(table, (0, 1), constant_values=machine.n_states)
        outputs = np.pad(outputs, ((0, 1), (0, 0)))
        machine = machine.changed(names=None, added_dead=False)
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
    """The machine with its symbols in sorted order."""
    return over(machine, alphabets.sorted_alphabet(machine.alphabet))


def spelled_out(machine: Automaton) -> Automaton:
    """The machine with each set of input symbols listed one by one."""
    if not symbol_sets.has_sets(machine.symbols):
        return machine
    sizes = max(map(symbol_sets.size_of, machine.symbols))
    limits.ALPHABET.check(sizes, "One of its sets stands for {} symbols")
    return sparse.with_edges(machine, machine.edges.spelled_out())


def with_output_alphabet(machine: Automaton, output_alphabet: tuple[str, ...]) -> Automaton:
    """The machine with its outputs coded by a list that holds all those that it gives."""
    if output_alphabet == machine.output_alphabet:
        return machine
    codes = alphabets.symbol_codes(output_alphabet)
    recode = np.array(
        [*(codes.get(o, MISSING) for o in machine.output_alphabet), MISSING], np.int32
    )
    if not machine.is_sparse:
        return machine.changed(outputs=recode[machine.outputs], output_alphabet=output_alphabet)
    edges, n_states = machine.edges, machine.written_states
    if edges.outputs is not None:
        edges = edges._replace(outputs=recode[edges.outputs])
    outputs = recode[machine.state_outputs[:n_states]]
    return sparse.assembled(
        machine.kind, n_states, edges, outputs, output_alphabet, machine.given_start
    )


def used_outputs(machine: Automaton) -> Automaton:
    """Drop the outputs that a Moore or Mealy machine never gives."""
    if not machine.has_outputs:
        return machine
    used = np.flatnonzero(np.bincount(machine.outputs.ravel() + 1)[1:])  # `MISSING` is skipped.
    return with_output_alphabet(machine, tuple(sorted(machine.output_alphabet[c] for c in used)))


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
    ours, theirs = (np.array(alphabets.positions(union, m.alphabet)) >= 0 for m in (first, second))
    lacking = [m for m, has in ((first, ours), (second, theirs)) if m.has_outputs and not all(has)]
    if lacking:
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
    if not acceptor.input_bits:
        return acceptor.changed(outputs=1 - acceptor.outputs, added_dead=False)
    edges, outputs = acceptor.completed_edges, 1 - acceptor.state_outputs
    rest = acceptor.output_alphabet, acceptor.given_start, acceptor.given_names
    return sparse.assembled("dfa", acceptor.n_states, edges, outputs, *rest)


def _counted_edges(machine: Automaton) -> Edges:
    """The written edges and, in an acceptor, those of the added dead state, which mean "reject"."""
    return machine.completed_edges if machine.is_acceptor else machine.edges


def as_mealy(machine: Automaton) -> Automaton:
    """Give each transition the output of the state that it enters."""
    machine.require_answers()
    if machine.outputs_on_transitions:
        return machine
    if machine.input_bits or (machine.is_sparse and machine.has_outputs):
        edges, n_states = _counted_edges(machine), machine.counted_states
        edges = edges._replace(outputs=machine.state_outputs[edges.targets])
        names = machine.given_names and machine.names[:n_states]
        rest = machine.output_alphabet, machine.given_start, names
        return sparse.from_edges("mealy", n_states, edges, None, *rest)
    return machine.changed(
        kind="mealy",
        outputs=machine.outputs[:, 0][machine.transitions],
        # An acceptor's added dead state gives real outputs, so it becomes a written state.
        added_dead=machine.added_dead and machine.has_outputs,
    )


def as_moore(machine: Automaton) -> Automaton:
    """Split each state of a Mealy machine by the outputs with which it is entered.

    A Mealy machine gives no output before its first input. The start state takes the first output
    with which it is entered, or failing that the machine's first, or among don't-cares none.
    """
    machine.require_answers()
    if machine.kind == "moore":
        return machine
    texts, n_states = (*(machine.output_alphabet or ("0",)), None), machine.n_states
    edges = _counted_edges(machine)
    if edges.outputs is None:
        rest = machine.given_start, machine.given_names
        return sparse.from_edges("moore", n_states, edges, machine.state_outputs, texts, *rest)
    # A new state is a copy of an old one with an output, and its key is state × outputs + output.
    # The remainders turn `MISSING` into the last state, which is dead, and the last text, None.
    entered = edges.targets.astype(np.int64) % n_states * len(texts) + edges.outputs % len(texts)
    never_entered = np.setdiff1d(np.arange(machine.written_states), edges.targets)
    unentered_output = len(texts) - 1 if machine.has_dont_cares else 0
    copies = np.union1d(entered, never_entered * len(texts) + unentered_output)
    states, outputs = np.divmod(copies, len(texts))
    bounds = edges.bounds(n_states)  # Each copy gets all the edges of its old state.
    counts = np.diff(bounds)[states]
    limits.TRANSITIONS.check(int(counts.sum()), "That is {} transitions")
    sources, offsets = spread(counts)
    taken = bounds[states[sources]] + offsets
    targets = np.searchsorted(copies, entered)[taken].astype(np.int32)
    names = None
    if machine.given_names is not None:
        old, is_split = machine.names, np.bincount(states) > 1
        names = [
            f"{old[state]},{texts[output] or '-'}" if is_split[state] else old[state]
            for state, output in zip(states.tolist(), outputs.tolist(), strict=True)
        ]
    return sparse.from_edges(
        "moore",
        len(copies),
        Edges(edges.symbols, sources.astype(np.int32), edges.labels[taken], targets),
        outputs,
        texts,
        int(np.searchsorted(states, machine.start)) if machine.has_start else None,
        names if names and len(set(names)) == len(names) else None,
    )
