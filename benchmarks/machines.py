"""Seeded machines to measure on, and the same machines in each peer's memory."""

from itertools import pairwise

import numpy as np

import dmmkit
from dmmkit import Automaton
from dmmkit.automata.edges import Edges
from dmmkit.automata.sparse import from_edges

INNER = "(~u0 ~u1 ~u2 + ~u2 u3 + u1 u2)"


def random_table(n_states, n_symbols=2, seed=0):
    random = np.random.default_rng(seed)
    return Automaton(
        random.integers(n_states, size=(n_states, n_symbols)), random.random(n_states) < 0.5
    )


def de_bruijn(depth):
    return dmmkit.de_bruijn(dmmkit.parse(f"u{depth - 1} <-> {INNER}"))


def chain(n_states):
    """Counts 1s in a row: each round of refinement splits off one state."""
    states = np.arange(n_states)
    return Automaton(
        np.stack([0 * states, np.minimum(states + 1, n_states - 1)], 1), states == n_states - 1
    )


def combination_lock(n_states, seed=0):
    """A chain in which a random symbol leads on from each state, and the other to the start."""
    table, onward = chain(n_states).transitions, np.random.default_rng(seed).random(n_states) < 0.5
    return Automaton(np.where(onward[:, None], table, table[:, ::-1]), chain(n_states).accepting)


def idling_ring(n_states):
    """`fibonacci_ring` with a second symbol, which changes nothing."""
    ring = fibonacci_ring(n_states)
    return Automaton(np.column_stack([ring.transitions, np.arange(ring.n_states)]), ring.accepting)


def fibonacci_ring(n_states):
    """A one-symbol cycle that spells a Fibonacci word, the worst case of Hopcroft's algorithm."""
    shorter, word = "0", "01"
    while len(word) < n_states:
        shorter, word = word, word + shorter
    return Automaton(((np.arange(len(word)) + 1) % len(word))[:, None], [c == "1" for c in word])


def partial(n_states, n_symbols=26, seed=0):
    """Three transitions a state, on average."""
    full = random_table(n_states, n_symbols, seed)
    present = np.random.default_rng(seed + 1).random(full.transitions.shape) < 3 / n_symbols
    present[:10] = True
    return Automaton(np.where(present, full.transitions, -1), full.accepting, partial=True)


def renumbered(machine, seed=1):
    old = np.random.default_rng(seed).permutation(machine.n_states)
    new = np.argsort(old)
    return Automaton(
        new[machine.transitions[old]], machine.accepting[old], new[machine.start], machine.alphabet
    )


def written_rows(machine):
    """Each written state's (symbol, target) pairs: peers get a partial machine as partial."""
    edges = machine.edges
    pairs = list(zip(edges.labels.tolist(), edges.targets.tolist(), strict=True))
    for begin, end in pairwise(edges.bounds(machine.written_states).tolist()):
        yield pairs[begin:end]


def in_automaton_lib(machine):
    import autolib

    peer = autolib.Automaton()
    for accepting in machine.accepting[: machine.written_states].tolist():
        peer.add_state(accepting)
    peer.set_initial(machine.start)
    for state, row in enumerate(written_rows(machine)):
        for symbol, target in row:
            peer.add_transition(state, target, symbol)
    return peer


def in_openfst(machine):
    import pynini

    peer = pynini.Fst()
    peer.add_states(machine.written_states)
    peer.set_start(machine.start)
    one = pynini.Weight.one("tropical")
    for state, row in enumerate(written_rows(machine)):
        for symbol, target in row:
            peer.add_arc(state, pynini.Arc(symbol + 1, symbol + 1, one, target))
    for state in np.flatnonzero(machine.accepting).tolist():
        peer.set_final(state)
    return peer


def in_automata_lib(machine):
    from automata.fa.dfa import DFA

    return DFA(
        states=set(range(machine.written_states)),
        input_symbols=set(machine.alphabet),
        transitions={
            state: {machine.alphabet[symbol]: target for symbol, target in row}
            for state, row in enumerate(written_rows(machine))
        },
        initial_state=machine.start,
        final_states=set(np.flatnonzero(machine.accepting).tolist()),
        allow_partial=machine.is_partial,
    )


def live_states(minimal):
    """The size that peers report, which leave out a dead state."""
    return minimal.n_states - len(minimal.dead_states)


def counter(n_states):
    """Counts one symbol modulo `n_states` and ignores the other. A quarter of it would do."""
    states = np.arange(n_states)
    return Automaton(np.stack([(states + 1) % n_states, states], 1), states % (n_states // 4) == 0)


def trie(n_words, n_symbols=5000, seed=0):
    """Words of 2 to 8 symbols, which are as unevenly common as a language's."""
    random = np.random.default_rng(seed)
    weights = 1 / np.arange(1, n_symbols + 1)
    words = random.choice(n_symbols, (n_words, 8), p=weights / weights.sum()).tolist()
    child, ends = {}, []
    for word, length in zip(words, random.integers(2, 9, n_words).tolist(), strict=True):
        state = 0
        for symbol in word[:length]:
            state = child.setdefault((state, symbol), len(child) + 1)
        ends.append(state)
    sources, labels = np.array(list(child)).T
    edges = Edges([f"w{n}" for n in range(n_symbols)], sources, labels, np.arange(len(child)) + 1)
    return from_edges("dfa", len(child) + 1, edges, np.isin(np.arange(len(child) + 1), ends))
