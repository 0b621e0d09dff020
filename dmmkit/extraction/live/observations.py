"""`Observations`: a live system behind a tree of all that it has answered.

A word that is in the tree is never sent again. A word that extends the one that the system has just
read is sent without a reset. Any other needs a reset, and its known beginning is sent again, which
also checks that the system still answers as it did. Words are *codes*: `str`s whose characters are
positions in the alphabet. A *trace* is the list of a word's answers, as positions in `classes`.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from itertools import chain
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata.machine import MISSING, Machine
from dmmkit.data import alphabets
from dmmkit.data.strings import Strings
from dmmkit.errors import DmmkitError, LearnerError
from dmmkit.extraction.callables import CallableModel
from dmmkit.extraction.queries import pack, unpack
from dmmkit.support import phrases, progress
from dmmkit.support.budget import OutOfBudget


class LiveSystem(Protocol):
    """What a user's system must offer."""

    def reset(self) -> object: ...
    def step(self, symbol: Any, /) -> object: ...


class AalpySystem:
    """AALpy's systems begin a word with `pre`, and clean up after it with `post`."""

    def __init__(self, system: Any) -> None:
        self.system, self.step, self._is_open = system, system.step, False

    def reset(self) -> None:
        self.close()
        self.system.pre()
        self._is_open = True

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self.system.post()


class Nondeterminism(LearnerError):
    """The system answered one word in two ways."""


class Observations(CallableModel):
    """A live system as a model. `symbols` are sent as they are, and `alphabet` has their names."""

    kind = "mealy"
    can_go_on = True
    """Whether one more symbol after the last word costs only one step."""

    def __init__(self, system: Any, symbols: Sequence[object]) -> None:
        super().__init__(system, alphabets.as_alphabet(symbols), batched=False)
        self._class_positions = {}  # The inherited `classes` are its keys.
        self.system, self.symbols = system, symbols
        self.steps = self.resets = 0
        self.max_steps, self.deadline = math.inf, math.inf
        """The cap on steps and resets together, and the `time.monotonic` at which asking ends.
        Past either, `trace` raises `OutOfBudget`. A `Budget` is slower than a fast system."""
        self.shown = progress.Task("", total=None)
        self.on_answer: Callable[[int, int, str], object] | None = None
        """This is called for each new answer, with a node, a symbol after it, and the answer."""
        self._children: dict[int, int] = {}
        """The tree. The key is a node times the alphabet's size, plus a symbol. The root is 0."""
        self._answers = [MISSING]  # For each node, the answer to the last symbol of its word.
        self._word: str | None = None
        """What the system has read since its last reset."""
        self.runs: dict[str, list[int]] = {}
        """The trace of each word that was sent. A word is dropped once a later one extends it."""

    @property
    def size(self) -> int:
        """The number of answers in the tree."""
        return len(self._children)

    def complete_length(self) -> int:
        """Return the length up to which every word is in the tree."""
        level, length, size = [0], 0, len(self.alphabet)
        while True:
            keys = (node * size + symbol for node in level for symbol in range(size))
            level = [self._children.get(key, 0) for key in keys]
            if not all(level):
                return length
            length += 1

    def _add(self, node: int, symbol: int, position: int) -> int:
        """Record the answer to a symbol after a node of the tree, and return the new node."""
        child = self._children[node * len(self.alphabet) + symbol] = len(self._answers)
        self._answers.append(position)
        if self.on_answer:
            self.on_answer(node, symbol, self.classes[position])
        return child

    def restore(self, entries: Iterable[tuple[int, int, str]]) -> None:
        """Fill an empty tree from the arguments of earlier calls of `on_answer`."""
        words: list[str] = [""]
        traces: list[list[int]] = [[]]
        for node, symbol, answer in entries:
            child = self._add(node, symbol, self.position(answer))
            words.append(words[node] + chr(symbol))
            traces.append([*traces[node], self._answers[child]])
            self.runs.pop(words[node], None)
            self.runs[words[child]] = traces[child]

    def position(self, answer: str) -> int:
        """Return an answer's position in `classes`, which grows to hold it."""
        if answer not in self._class_positions:
            count = len(self._class_positions)
            limits.CLASSES.check(count + 1, "The system gave {} different answers")
            self._class_positions[answer] = count
        return self._class_positions[answer]

    def trace(self, word: str, expected: Sequence[int] | None = None) -> list[int]:
        """Return a word's trace, but send no more of it once an answer is not as `expected`."""
        node, trace, size = 0, [], len(self.alphabet)
        children, answers = self._children, self._answers
        for symbol in word:
            if (child := children.get(node * size + ord(symbol))) is None:
                break
            trace.append(answers[node := child])
        if len(trace) == len(word) or (expected and trace != expected[: len(trace)]):
            return trace
        self.runs.pop(word[: len(trace)], None)
        n_known, positions = len(trace), self._class_positions
        try:
            for place, answer in self._send(word):
                if type(answer) is not str or (position := positions.get(answer)) is None:
                    position = self.position(answer_name(answer))
                if place >= n_known:
                    node = self._add(node, ord(word[place]), position)
                    trace.append(position)
                    if expected and position != expected[place]:
                        break
                elif position != trace[place]:
                    raise self._conflict(word, trace[: place + 1], answer_name(answer))
        finally:
            self._word = word[: len(trace)]
            self.runs[self._word] = trace
            self.shown.note = f"({self.steps:,} steps, {self.resets:,} resets)"
        return trace

    def _send(self, word: str) -> Iterator[tuple[int, object]]:
        """Make the system read a word. Yield the place and the answer of each symbol sent."""
        first = -1  # Place -1 stands for the reset.
        if self._word is not None and word.startswith(self._word):
            first = len(self._word)
        step, symbols = self.system.step, self.symbols
        for place in range(first, len(word)):
            if self.steps + self.resets >= self.max_steps or time.monotonic() > self.deadline:
                raise OutOfBudget
            try:
                if place < 0:
                    self.resets += 1
                    self.system.reset()
                else:
                    self.steps += 1
                    yield place, step(symbols[ord(word[place])])
            except Exception as error:
                raise self._failure_at(word[: place + 1], error) from error

    def _failure_at(self, word: str, error: Exception) -> LearnerError:
        when = f"While it read {self.text(word)}" if word else "At a reset"
        what = error if isinstance(error, DmmkitError) else f"It raised {error!r:.200}."
        return LearnerError(f"{when}, the system failed. {what}")

    def _conflict(self, word: str, earlier: list[int], answer: str) -> Nondeterminism:
        first = [self.classes[each] for each in earlier]
        word = word[: len(first)]
        rows = [["input", *(self.alphabet[ord(symbol)] for symbol in word)]]
        rows += [["first", *first], ["then", *first[:-1], answer]]
        return Nondeterminism(
            f"The system gave two different answers for {self.text(word)}, so no machine computes "
            f"it. Does a reset clear all of its state?\n{phrases.folded_table(rows)}"
        )

    def text(self, word: str) -> str:
        return phrases.word_text(alphabets.decode(map(ord, word), self.alphabet), 60)

    def outputs(self, strings: Strings) -> NDArray[np.int32]:
        words = unpack(strings.symbols, strings.offsets)
        # The longest go first, since they also answer the words that begin them.
        traces = {word: self.trace(word) for word in sorted(words, key=len, reverse=True)}
        return np.array([traces[word][-1] if word else MISSING for word in words], np.int32)

    def errors(self, machine: Machine) -> list[str]:
        """Return each run on which a machine is wrong, cut after its first wrong answer."""
        words = list(self.runs)
        strings = pack(words, self.alphabet)
        given = np.fromiter(chain.from_iterable(self.runs.values()), np.int32)
        recoded = np.array([*map(self.position, machine.output_alphabet), MISSING])
        places = np.flatnonzero(recoded[machine.step_outputs(strings)] != given)
        run_of_place = strings.offsets.searchsorted(places, "right") - 1
        runs, first = np.unique(run_of_place, return_index=True)
        lengths = places[first] - strings.offsets[runs] + 1
        return [words[run][:length] for run, length in zip(runs, lengths, strict=True)]


class FunctionObservations(Observations):
    """The same for a function that returns an output for each symbol. A call counts as a reset."""

    can_go_on = False

    def __init__(self, model: CallableModel) -> None:
        super().__init__(model.function, model.alphabet)
        self._answer = model.answer

    def _send(self, word: str) -> Iterator[tuple[int, object]]:
        spent = self.steps + self.resets
        if spent + len(word) >= self.max_steps or time.monotonic() > self.deadline:
            raise OutOfBudget
        self.resets, self.steps = self.resets + 1, self.steps + len(word)
        try:
            given = list(self._answer(alphabets.decode(map(ord, word), self.alphabet)))
        except Exception as error:
            raise self._failure_at(word, error) from error
        if len(given) != len(word):
            raise LearnerError(
                f"The function must give one output for each symbol. For {self.text(word)} it "
                f"gave {given!r:.60}."
            )
        return enumerate(given)


def answer_name(answer: object) -> str:
    """Name any answer as an output. True and False are 1 and 0, and empty text is ε."""
    if hasattr(answer, "tolist"):  # It is an array or a scalar of numpy or PyTorch.
        answer = answer.tolist()
    if isinstance(answer, Set):
        return "{" + ",".join(alphabets.sorted_alphabet(map(str, answer))) + "}"
    return str(int(answer) if isinstance(answer, bool) else answer) or "ε"
