"""The learner for every model that can only be asked: a variant of L#, on a sparse table.

A row of the table is a prefix, and a column is a suffix. Two rows are *apart* if the model answers
some suffix differently after them. A set of rows is an integer with a bit for each, so that
`rows >> row & 1` tests for a member. A word's *trace* is the list of the answers to its symbols.

The *states* are prefixes that are pairwise apart. A *transition* is a state's prefix followed by a
symbol, and its *candidates* are the states from which it is not apart. While it is *open*, it is
asked suffixes that rule candidates out. With one left, that is its target; with none, it becomes a
state. A counterexample gives a suffix that sets a transition apart from its target, and reopens it.

A live system answers every step and can go on without a reset, so its suffixes are chosen a symbol
at a time. Any other model is asked suffixes for every open transition, in one batch. For n states
and k symbols that takes O(k n²) queries at worst, and about k n log n for a random machine.

See Vaandrager, Garhewal, Rot and Wißmann, "A New Approach for Active Automata Learning Based on
Apartness". Words are *codes*: `str`s whose characters are positions in the alphabet.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.extraction.hidden import CALL_WORK, model_machine
from dmmkit.extraction.live.observations import Observations
from dmmkit.extraction.propose.answer_table import AnswerTable
from dmmkit.extraction.propose.task import LearningTask, Stopped
from dmmkit.extraction.queries import STRING_COST
from dmmkit.support.bit_sets import set_bits

_ROWS_PER_TRACE = 2
"""A live system's answers to a word fill its row and the parent row. More would cost memory."""
_STATES_PER_SYMBOL = 4
"""Known errors are mended up to the counterexample's length, plus the states divided by this. A
long chain of states then grows by a share of its length for each hypothesis, and not by one."""
_RECHECK_WORK = 10
"""The work, in about nanoseconds, of running a hypothesis on one symbol of a known word."""
_CELL_WORK, _READ_WORK = 10_000, 1000
"""Estimates of the same for choosing and filling a cell, and for going over a filled one again."""


def hypotheses(task: LearningTask) -> Iterator[Automaton]:
    """Yield hypotheses, for as long as the caller records a counterexample to each."""
    learner = Learner(task)
    machine = None
    while machine is None or machine in task.counterexamples:
        try:
            machine = learner.refine(None if machine is None else task.counterexamples[machine])
        except Stopped:
            yield learner.machine()  # It has all the states that were found before the stop.
            raise
        yield machine


class Learner:
    """Each state and each transition is a row of the table. Row 0 is the empty prefix."""

    def __init__(self, task: LearningTask) -> None:
        self.task, self.queries, self.table = task, task.queries, AnswerTable()
        self.live = task.queries.model if isinstance(task.queries.model, Observations) else None
        self.symbols = [chr(symbol) for symbol in range(len(self.queries.alphabet))]
        self.prefixes, self.parents, self.targets = [""], [0], [0]
        """For each row: its prefix, the state that it leaves, and the state that it leads to."""
        self.first_transition: dict[int, int] = {}
        """For each state, the row of its transition on the first symbol. The others follow it."""
        self.states = self.open = 0
        """The set of the states, and the set of the transitions whose target is in doubt."""
        self.asked = self.self_loops = 0
        """The set of the rows that have been asked about, and the set of the self-loops."""
        self.sources: defaultdict[int, int] = defaultdict(int)
        """For each state, the set of the transitions that lead to it."""
        self.outputs: dict[int, int] = {}
        """The answer to each row's own prefix."""
        self._add_state(0)

    def refine(self, counterexample: str | None) -> Automaton:
        """Return the next hypothesis, which is right on the counterexample to the last one."""
        self._settle()
        if counterexample is not None and not self._mend([counterexample]):
            raise Stopped("The learner stopped at a string that no further state would explain.")
        # Answers that are already known cost nothing. Those to much longer strings are left to the
        # caller, since a network's errors on long strings are often not worth a state.
        longest = len(counterexample or "") + len(self.first_transition) // _STATES_PER_SYMBOL
        while True:
            machine = self.machine()
            if self.live:
                errors = self.live.errors(machine)
            else:
                self.queries.budget.spend(self.queries.symbols_asked * _RECHECK_WORK)
                errors = self.queries.known_errors(machine, longest)
            if not self._mend(sorted(errors, key=len)[: len(self.prefixes)]):
                return machine

    def machine(self) -> Automaton:
        """Build the hypothesis. If learning was cut short, the open transitions are guesses."""
        targets = self.targets.copy()
        for row in set_bits(self.open):
            if candidates := self._candidates(row):
                targets[row] = self._likeliest(row, candidates)
        states, number = list(self.first_transition), np.zeros(len(targets), np.intp)
        number[states] = np.arange(len(states))
        shape = len(states), len(self.symbols)
        outputs = np.array([self.outputs.get(row, 0) for row in range(len(targets))])
        # Every row but 0 is a transition, and they were added in the order of the table's cells.
        own = outputs[1:].reshape(shape) if self.queries.mealy else outputs[states]
        return model_machine(self.queries.model, number[targets[1:]].reshape(shape), own)

    def _add_state(self, row: int) -> None:
        if len(self.first_transition) >= self.task.max_states:
            raise Stopped(f"The learner stopped at its cap of {self.task.max_states:,} states.")
        self._set_target(row, row)  # The transition that becomes a state leads to that state.
        self.states |= 1 << row
        self.first_transition[row] = first = len(self.prefixes)
        self.prefixes += [self.prefixes[row] + symbol for symbol in self.symbols]
        self.parents += [row] * len(self.symbols)
        self.targets += [row] * len(self.symbols)
        # A trace that filled the state's row has also passed through one of its transitions.
        for suffix, answer in self.table.cells[row].items():
            if self.live and len(suffix) > 1:
                self.table.fill(first + ord(suffix[0]), suffix[1:], answer)
        # Any transition that is not apart from the new state may lead to it. But a self-loop seldom
        # does, and a live system's tests check many self-loops in one word.
        all_rows, older_rows = (1 << len(self.prefixes)) - 1, (1 << first) - 1
        trusted = self.self_loops if self.live else 0
        self.open |= older_rows & ~self.states & ~trusted & ~self.table.apart_from(row)
        self.open |= all_rows & ~older_rows

    def _set_target(self, row: int, target: int) -> None:
        self.sources[self.targets[row]] &= ~(1 << row)
        self.sources[target] |= 1 << row
        self.targets[row] = target
        self.open &= ~(1 << row)
        self.self_loops &= ~(1 << row)
        if target == self.parents[row]:
            self.self_loops |= 1 << row

    def _candidates(self, row: int) -> int:
        return self.states & ~self.table.apart_from(row)

    def _settle(self) -> None:
        """Ask until every transition has a target."""
        if not self.queries.mealy and 0 not in self.outputs:
            self._ask([(0, "")])
        while self.open:
            if self.live:
                # Transitions that were never asked go first, since they reveal the new states. One
                # word after an older transition can then rule out several new states at once.
                rows = [next(set_bits(self.open & ~self.asked or self.open))]
            else:
                rows = list(set_bits(self.open))
            self._identify(rows)
            self._ask([(row, "") for row in rows if row not in self.outputs])
            for row in sorted(rows, key=lambda each: len(self.prefixes[each])):
                self.asked |= 1 << row
                if not (candidates := self._candidates(row)):
                    self._add_state(row)
                elif not self._questions({row: candidates}, count=1):
                    self._set_target(row, next(set_bits(candidates)))

    def _identify(self, rows: list[int]) -> None:
        """Rule out candidates, until each row has at most one or can be asked no more."""
        left = {row: self._candidates(row) for row in rows}
        self.queries.budget.spend(_READ_WORK * sum(len(self.table.cells[row]) for row in rows))
        # Halving would find a target in log n suffixes. Past that, as in a chain of states, each
        # rules out little, so they are asked in growing batches, which saves calls of the model.
        suffixes_past_log_n = -len(self.first_transition).bit_length()
        while True:
            if self.live and self.live.can_go_on:
                left = {row: self._ask_adaptively(row, left[row]) for row in left}
            count = 1 if self.live else max(1, suffixes_past_log_n // 2)
            cells = self._questions(left, count)
            self.queries.budget.spend(_CELL_WORK * max(len(cells), len(left)))
            if not cells:
                return
            self._ask(cells)
            left = {row: left[row] for row, _ in cells}
            suffixes_past_log_n += count
            for row, suffix in cells:
                left[row] &= ~self.table.answering_otherwise(suffix, self.table.cells[row][suffix])

    def _questions(self, left: dict[int, int], count: int) -> list[tuple[int, str]]:
        """Return up to `count` cells of each row that rule out candidates, and are short enough."""
        suffixes = {rows: self.table.separating_suffixes(rows, count) for rows in {*left.values()}}
        return [
            (row, suffix)
            for row, candidates in left.items()
            for suffix in suffixes[candidates]
            if len(self.prefixes[row]) + len(suffix) <= self.queries.max_length
        ]

    def _ask_adaptively(self, row: int, candidates: int) -> int:
        """Send words after a row for as long as they rule out candidates. Return those left."""
        while (left := self._send_adaptive_word(row, candidates)) != candidates:
            candidates = left
        return candidates

    def _send_adaptive_word(self, row: int, candidates: int) -> int:
        """Send one suffix after a row, a symbol at a time, and return the candidates left.

        We guess the target, and plan the suffix that rules out most other candidates if the guess
        is right. Say the plan is `abc`, and the answer to `a` rules the guess out. The next guess
        then gets a plan that begins with `a`, so the system goes on from where it is, with no
        reset. Such a word is called an adaptive distinguishing sequence.
        """
        assert self.live
        prefix, sent, planned = self.prefixes[row], "", ""
        guess = row  # Nothing is planned yet, so the first round replaces this.
        while candidates.bit_count() > 1 and len(prefix + sent) < self.queries.max_length:
            is_ruled_out = not candidates >> guess & 1
            if sent == planned or is_ruled_out:
                guess = self._likeliest(row, candidates)
                planned = self.table.confirming_suffix(guess, candidates, sent)
                if planned == sent:  # No longer suffix is known to rule out any more.
                    break
            sent += planned[len(sent)]
            answer = self.live.trace(prefix + sent)[-1]
            candidates &= ~self.table.answering_otherwise(sent, answer)
        if sent:
            self._ask([(row, sent)])  # The system remembers the trace, so this only fills cells.
        return candidates

    def _likeliest(self, row: int, candidates: int) -> int:
        """Guess a transition's target: the one it had, or else the one that most others have."""
        if candidates >> self.targets[row] & 1:
            return self.targets[row]
        return max(set_bits(candidates), key=lambda state: self.sources[state].bit_count())

    def _ask(self, cells: list[tuple[int, str]]) -> None:
        """Fill these cells, apart from any whose word is longer than the model can read."""
        words = {cell: self.prefixes[cell[0]] + cell[1] for cell in cells}
        words = {cell: word for cell, word in words.items() if len(word) <= self.queries.max_length}
        if not self.live:
            for (row, suffix), answer in zip(words, self._answers([*words.values()]), strict=True):
                if not suffix:
                    self.outputs[row] = answer
                if suffix or not self.queries.mealy:
                    self._fill(row, suffix, answer)
            return
        for (row, _), word in words.items():
            trace = self.live.trace(word)
            if row:
                self.outputs[row] = trace[len(self.prefixes[row]) - 1]
            for _ in range(_ROWS_PER_TRACE):
                begin = len(self.prefixes[row])
                for end in range(begin, len(word)):
                    self._fill(row, word[begin : end + 1], trace[end])
                row = self.parents[row]

    def _answers(self, words: list[str]) -> list[int]:
        if self.live:
            return [self.live.trace(word)[-1] for word in words]
        if new := [word for word in words if word not in self.queries.known]:
            cost, cap = sum(map(len, new)) + STRING_COST * len(new), limits.QUERY_SYMBOLS
            if self.queries.symbols_asked + cost > cap.value:
                raise Stopped(f"The learner stopped at its cap on queries ({cap.variable}).")
            self.queries.budget.spend(CALL_WORK)
            self.queries.ask(new)
        return [self.queries.known[word] for word in words]

    def _fill(self, row: int, suffix: str, answer: int) -> None:
        """Fill a cell, and reopen the transitions that it sets apart from their targets."""
        if suffix not in self.table.cells[row]:
            self.table.fill(row, suffix, answer)
            differing = self.table.answering_otherwise(suffix, answer)
            self.open |= differing & self.sources.get(row, 0)
            if differing >> self.targets[row] & 1:
                self.open |= 1 << row

    def _mend(self, words: list[str]) -> bool:
        """Refine the hypothesis until it is right on some words. Return whether it changed."""
        changed = False
        while True:
            words = [word for word in words if self._reopen(word)]
            if not self.open:
                return changed
            self._settle()
            changed = True

    def _reopen(self, word: str) -> bool:
        """Open a wrong transition on a word's path. Return whether to look at the word again.

        Cut the word in two, and replace its head with the prefix of the state that the head
        reaches. Call the cut *wrong* if the model's answer to that differs from the hypothesis's
        answer to the word. For a counterexample the cut at the start is wrong, and the cut at the
        end is not, so some wrong cut is followed by a right one (Rivest and Schapire).

        Say `a|bc` is wrong and `ab|c` is right. The transition on `b` and its target then answer
        the suffix `c` differently. Asking both of them `c` sets them apart, which opens it.
        """
        path, taken = [0], []  # The state after each head, and the transition of each symbol.
        for symbol in word:
            taken.append(self.first_transition[path[-1]] + ord(symbol))
            path.append(self.targets[taken[-1]])
        # A word waits while a transition on its path is open or, for a live system, while any is.
        if self.open and (self.live or any(self.open >> row & 1 for row in set(taken))):
            return True
        expected = self.outputs.get(taken[-1] if self.queries.mealy else path[-1], 0)
        if (cut := self._wrong_cut(word, path, expected)) is None:
            return False
        transition, target, suffix = taken[cut], path[cut + 1], word[cut + 1 :]
        self._ask([(transition, suffix), (target, suffix)])
        return bool(self.open)

    def _wrong_cut(self, word: str, path: list[int], expected: int) -> int | None:
        """Find a wrong cut just before a right one, or return None if the word needs no mending.

        Near the end, the words to ask and the suffix found are short. So the search goes back
        from there in strides that double, and bisects once they would pass the middle.
        """

        def is_wrong(cut: int) -> bool:
            probe = self.prefixes[path[cut]] + word[cut:]
            return len(probe) <= self.queries.max_length and self._answers([probe]) != [expected]

        # A Mealy machine answers on a transition, so its last cut leaves one symbol.
        wrong, right = 0, len(word) - 1 if self.queries.mealy else len(word)
        if right == 0 or not is_wrong(0):
            return None
        stride = 1
        while right - wrong > 1:
            cut = max(right - stride, (wrong + right) // 2)
            wrong, right = (cut, right) if is_wrong(cut) else (wrong, cut)
            stride *= 2
        return wrong
