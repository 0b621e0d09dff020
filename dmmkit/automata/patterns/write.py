"""Write an acceptor as a regular expression.

The machine is minimized, and its states are eliminated one by one until a single label is left. The
pattern is then read back and compared with the machine, so that a wrong one is never given out.
"""

import numpy as np

from dmmkit.automata import separate
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.minimize import minimize
from dmmkit.automata.patterns import eliminate, graphs, read
from dmmkit.automata.patterns.spelling import PythonSpelling, TextbookSpelling
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.ranges import EVERY_CHARACTER
from dmmkit.errors import MachineError

SYNTAXES = {"regex": PythonSpelling(), "textbook": TextbookSpelling()}


def pattern_of(machine: Automaton, syntax: str) -> str:
    """A short pattern for exactly the machine's words, without a prefix such as `regex:`."""
    machine.require_acceptor("have patterns")
    machine.require_start()
    machine.require_specified()
    for symbol in alphabets.examples(machine.symbols):
        if len(symbol) > 1:
            raise MachineError(
                f"A pattern's symbols are single characters, and this machine reads {symbol!r}."
            )
    minimal = minimize(machine)
    if not minimal.accepting.any():
        return SYNTAXES[syntax].no_word
    # Symbols with equal columns always occur together, so they are written as one set.
    table, column_of = np.unique(minimal.transitions, axis=1, return_inverse=True)
    columns: list[list[str]] = [[] for _ in table.T]  # The symbols behind each column.
    for symbol, column in zip(minimal.alphabet, column_of.ravel().tolist(), strict=True):
        columns[column].append(symbol)
    candidates = graphs.graphs_of(table, minimal.accepting)  # The DFA, and NFAs for its language.
    sets = list(map(symbol_sets.characters_of, columns))
    pattern = eliminate.shortest_term(candidates, sets, SYNTAXES[syntax]).spelled.text
    # It is read back over every character, to see that it matches no foreign symbol either.
    everything = alphabets.union(minimal.alphabet, (symbol_sets.characters(EVERY_CHARACTER),))
    read_back = read.pattern_automaton(f"{syntax}:{pattern}", beside=everything)
    if (word := separate.counterexample(read_back, minimal)) is not None:
        raise AssertionError(f"The pattern {pattern} and its machine differ on {word!r}.")
    return pattern
