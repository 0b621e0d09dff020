"""Listing a function's de Bruijn automaton, which is the machine of a shift register.

It has one state for each window of the last `depth` inputs, and a state's output is the function's
value on its window. Time and memory are linear in the 2^depth states.
"""

import numpy as np

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import MISSING
from dmmkit.automata.names import Names
from dmmkit.logic.function import MappingFunction


def de_bruijn(function: MappingFunction) -> Automaton:
    """List the machine. State `i` is the window that spells `i` in binary, oldest input first."""
    outputs = function.filled(0).truth_table().astype(np.int32)
    if function.has_dont_cares:  # They are where filling with 0 and with 1 give different values.
        outputs[function.filled(1).truth_table() != outputs] = MISSING
    n_states = len(outputs)
    # On symbol s, state i shifts to 2i + s, and its oldest bit falls off.
    successors = np.arange(2 * n_states, dtype=np.int32)
    successors &= n_states - 1
    return Automaton.unchecked(
        successors.reshape(n_states, 2),
        outputs.reshape(n_states, 1),
        start=int(function.start or "0", 2),
        names=Names(n_states, function.depth),
    )
