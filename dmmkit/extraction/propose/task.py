"""The interface between the learning loop and the methods that propose hypotheses.

A *proposer* is a generator of minimal machines, from the coarsest to the finest. The loop tests
each one, and asks for the next only if it was refuted, too large, or proposed before.
"""

from dataclasses import dataclass, field

from dmmkit.automata.automaton import Automaton
from dmmkit.extraction.queries import Queries


@dataclass
class LearningTask:
    """What a proposer is given. The loop updates the last two fields between hypotheses."""

    queries: Queries
    """The model, and the means to ask it about strings within a budget."""
    seed: int
    max_states: int  # The loop may lower this cap once a machine errs only on rare, long strings.
    counterexamples: dict[Automaton, str] = field(default_factory=dict)
    """For each refuted machine, its counterexample with `chr(i)` for the alphabet's symbol i."""


class Stopped(Exception):
    """A proposer cannot go on. The message is a sentence that tells the user why."""
