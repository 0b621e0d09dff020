"""Correcting a prior DFA with as few changes as the sample demands.

The DFA is programmed into a second-order network, with a logistic unit for each state. The weights
from a state's unit on one symbol are then that transition and nothing else. Training all the
weights would also disturb what the sample does not show. So the transitions that the wrong strings
point to, the "suspects", are reset to undecided and trained alone, and are then rounded to their
strongest targets. A change stays if it leaves fewer strings wrong, and this repeats until none are.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dmmkit import Automaton, History, Sample, progress
from dmmkit_neural.recurrent import prior
from dmmkit_neural.recurrent.layout import Design
from dmmkit_neural.recurrent.settings import Settings
from dmmkit_neural.recurrent.trainer import RecurrentTrainer, Untrained
from dmmkit_neural.recurrent.workspace import Tree, UpdateRule

# The suspects that are freed together in each try. One change is the likeliest, so the first five
# are tried alone. Some errors go only after several changes, so growing groups follow.
_TRIES = (*(slice(rank, rank + 1) for rank in range(5)), slice(2), slice(4), slice(12))
_MOST_PRODUCTS = 1e10  # No change is begun after this many multiplications, which take seconds.
# Only a few weights are trained, and they must move by several units, so a try is short and fast.
_RULE = UpdateRule(paper=False, paths=16, rate=0.1, momentum=0.9, decay=0.01)
_UPDATES = 192


def repaired(
    machine: Automaton, sample: Sample, tree: Tree, settings: Settings, rng: np.random.Generator
) -> tuple[Automaton, History | None]:
    """Return a machine that fits the sample and its history, or else the given one and None."""
    tree = tree.labelled(sample.labels, np.ones(len(sample), bool))
    current = _Candidate(machine, sample, tree)
    leaves, paths = tree.leaves(), _UPDATES * _RULE.paths
    products_a_path = max(1.0, tree.depth[leaves].mean()) * current.design.layout.shape[1] ** 2
    allowed = min(_MOST_PRODUCTS / products_a_path, (settings.epochs or math.inf) * len(leaves))
    done, records = 0, {0: current.loss_and_error()}
    with progress.task("Repairing the prior"):
        while current.errors and done + paths <= allowed:
            suspects, best = current.suspects(), current
            for group in _TRIES:
                if best.errors and len(freed := suspects[group]):
                    ends = rng.choice(leaves, paths)
                    # The wrong strings may be few, so they make up a quarter of the training.
                    ends[::4] = rng.choice(tree.ends[current.wrong], len(ends[::4]))
                    trainer = RecurrentTrainer(current.undecided(freed), sample.labels, False, rng)
                    trainer.run(tree, ends, _RULE)
                    candidate = _Candidate(current.rounded(freed, trainer), sample, tree)
                    done += paths
                    # Several changes at once must do much better than one.
                    if candidate.errors * (1 if best is current else len(freed)) < best.errors:
                        best = candidate
            if best is current:
                break
            current = best
            records[math.ceil(done / len(leaves))] = current.loss_and_error()
    if current.errors:
        return machine, None
    losses, errors = np.array(list(records.values())).T.copy()
    return current.machine, History(np.array(list(records), np.int64), losses, errors, True)


class _Candidate:
    """A machine and its errors. Its table is over the sample's alphabet.

    A transition that the machine lacks leads to an extra last row, which rejects.
    """

    def __init__(self, machine: Automaton, sample: Sample, tree: Tree) -> None:
        self.start, self.sample, self.tree = machine.start, sample, tree
        self.count = count = machine.written_states
        self.table = np.full((count + 1, len(sample.alphabet)), count)
        columns = [sample.alphabet.index(symbol) for symbol in machine.alphabet]
        self.table[:count, columns] = machine.written_transitions % (count + 1)  # -1 is the last.
        self.accepting = np.append(machine.accepting[:count], False)
        self.machine = self._built(self.table, self.accepting)
        self.wrong = self.machine.predict(sample.strings) != sample.labels
        self.errors = int(self.wrong.sum())
        self.design = Design("second-order", count, len(sample.alphabet), "sigmoid", 2.0).checked()

    def loss_and_error(self) -> tuple[float, float]:
        """Return the programmed network's cross-entropy, and its share of wrong strings."""
        logit = prior.high_input(self.count)
        return np.logaddexp(0, np.where(self.wrong, logit, -logit)).mean(), self.wrong.mean()

    def suspects(self) -> NDArray[np.intp]:
        """Rank the parts of the machine by blame, as rows of a state and a symbol.

        The symbol -1 stands for whether the state accepts. Blame is the number of wrong strings
        that use a part, times their share of all the strings that use it.
        """
        strings, width = self.sample.strings, self.table.shape[1] + 1
        size, lengths = len(self.table) * width, strings.lengths
        states, running, uses = np.full(len(strings), self.start), np.arange(len(strings)), []
        # A use is one number, `string * size + part`, so that repeats can be dropped by sorting.
        for position in range(lengths.max()):
            running = running[lengths[running] > position]
            symbols = strings.symbols[strings.offsets[running] + position]
            uses.append(running * size + states[running] * width + symbols + 1)
            states[running] = self.table[states[running], symbols]
        uses.append(np.arange(len(strings)) * size + states * width)
        users, used = np.divmod(np.unique(np.concatenate(uses)), size)
        failures = np.bincount(used, self.wrong[users], size)[:-width]
        blame = failures**2 / np.maximum(np.bincount(used, None, size)[:-width], 1)
        ranked = np.argsort(-blame, kind="stable")[: np.count_nonzero(failures)]
        return np.column_stack([ranked // width, ranked % width - 1])

    def undecided(self, freed: NDArray[np.intp]) -> Untrained:
        """Program the machine into a network, with only the freed parts undecided and trainable."""
        layout = self.design.layout
        weights, mask = np.zeros((2, *layout.shape), np.float32)
        blocks, trainable = layout.blocks(weights), layout.blocks(mask)
        blocks["emission"][:] = 1
        prior.program(self.machine, self.sample.alphabet, layout, weights)
        half_on = prior.high_input(self.count)
        for state, symbol in freed:
            if symbol < 0:
                blocks["readout"][state], trainable["readout"][state] = half_on, 1
            else:
                blocks["feedback"][symbol, state] = half_on - math.log(self.count) / 2
                trainable["feedback"][symbol, state] = 1
        return Untrained(self.design, weights, mask, self.tree)

    def rounded(self, freed: NDArray[np.intp], trainer: RecurrentTrainer) -> Automaton:
        """Return the machine in which each freed part is what the trained weights favour."""
        blocks = trainer.layout.blocks(trainer.weights)
        table, accepting = self.table.copy(), self.accepting.copy()
        for state, symbol in freed:
            if symbol < 0:
                accepting[state] = blocks["readout"][state] + blocks["threshold"][0] > 0
            else:
                table[state, symbol] = blocks["feedback"][symbol, state].argmax()
        return self._built(table, accepting)

    def _built(self, table: NDArray[np.int64], accepting: NDArray[np.bool_]) -> Automaton:
        written = np.where(table < self.count, table, -1)[:-1]
        return Automaton(written, accepting[:-1], self.start, self.sample.alphabet, partial=True)
