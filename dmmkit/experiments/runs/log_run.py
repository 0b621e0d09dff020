"""`LogRun`: what `learn` gives for a log, with the sessions that its model finds least likely.

A log is a list of sessions, which are strings of events with no labels. A session's steps are its
events and then its stop. Its surprise is minus the log of the probability of its least likely step.
Listing the most surprising sessions takes one pass of the model over the log.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dmmkit.automata.probabilistic import ProbabilisticAutomaton
from dmmkit.data.alphabets import Word
from dmmkit.data.log import Log
from dmmkit.models.log_model import LogModel, Scores
from dmmkit.support import phrases
from dmmkit.support.results import Result

if TYPE_CHECKING:
    from dmmkit.drawing.shapes import Group

_LISTED = 20  # This many of the least likely sessions are on the page and in the JSON.
_PRINTED = 3  # This many are printed in the terminal.
_BATCH_SYMBOLS = 2**20  # A large log is scored in parts, of some tens of megabytes each.


class UnlikelySession(NamedTuple):
    """A session, its least likely step, and what was expected there. None stands for the stop."""

    case: str
    """The session's name in the log, or else its number, as in "#7"."""
    word: Word
    log_probability: float
    position: int  # That of the least likely step, counted from 0.
    event: str | None
    probability: float
    expected: str | None  # The likeliest event there, by the model's automaton alone.


@dataclass(frozen=True)
class LogRun(Result):
    """The result of `learn` on a log. `likelihood` takes it, and printing it gives a summary.

    Attributes
    ----------
    learned : ProbabilisticAutomaton
        A small machine to read.
    model : LogModel
        The best model. It has a larger automaton, and may mix that with hidden Markov models.
    perplexities : dict
        For the best `model`, the small `machine`, and a `bigram`, which predicts from the last
        event alone: the number of equally likely choices that would leave it as unsure of each step
        of the sessions that were held out of training. Lower is better.
    least_likely : list of UnlikelySession
        Up to 20 different sessions, the most surprising first.

    Examples
    --------
    >>> dmmkit.learn(["abc"] * 30 + ["acb"]).least_likely[0].word
    'acb'
    """

    learned: ProbabilisticAutomaton
    model: LogModel
    perplexities: dict[str, float]
    held_out_sessions: int
    log: Log
    target_name: str
    seed: int
    saved: str = ""  # The text that tells the user which files were written.

    @property
    def learned_states(self) -> int:
        return self.learned.written_states

    @cached_property
    def least_likely(self) -> list[UnlikelySession]:
        strings = self.log.strings
        # A batch ends wherever the count of events so far passes a multiple of the batch's size.
        cuts = np.flatnonzero(np.diff(strings.offsets[1:] // _BATCH_SYMBOLS)) + 1
        batches = map(strings.take, np.split(np.arange(len(strings)), cuts))
        parts = [self.model.scores(batch) for batch in batches]
        scores = Scores(*(np.concatenate(column) for column in zip(*parts, strict=True)))
        # Repeats have equal scores, so one session for each pair of scores is enough. A complex
        # number holds such a pair, and sorts by its real part first.
        _, firsts = np.unique(-scores.surprise + 1j * scores.log_probability, return_index=True)
        return [self._described(number, scores) for number in firsts[:_LISTED].tolist()]

    def _described(self, number: int, scores: Scores) -> UnlikelySession:
        word, position = self.log.strings[number], scores.position.item(number)
        following = self.model.machine.next_probabilities(word[:position])
        chances = dict[str | None, float](following.items())
        chances[None] = 1 - sum(chances.values())
        return UnlikelySession(
            case=self.log.cases[number] if self.log.cases else f"#{number + 1}",
            word=word,
            log_probability=scores.log_probability.item(number),
            position=position,
            event=word[position] if position < len(word) else None,
            probability=float(np.exp(-scores.surprise.item(number))),
            expected=max(chances, key=lambda event: chances[event]),
        )

    @property
    def table(self) -> list[tuple[str, str, str]]:
        """Each model with its make-up and its perplexity, under a row of headings."""
        best = phrases.counted(self.model.machine.written_states, "state")
        if self.model.hidden:
            best += f", mixed with {phrases.counted(len(self.model.hidden), 'hidden Markov model')}"
        rows = {
            "model": ("Best model", best),
            "machine": ("Small machine", phrases.counted(self.learned_states, "state")),
            "bigram": ("Bigram", "the last event alone"),
        }
        body = [(*row, f"{self.perplexities[key]:.3f}") for key, row in rows.items()]
        return [("Model", "Made of", "Perplexity"), *body]

    def to_json(self) -> dict[str, object]:
        return {
            "target": self.target_name,
            "read_as": self.log.read_as,
            "seed": self.seed,
            "sessions": int(self.log.counts.sum()),
            "events": int(self.log.counts @ self.log.strings.lengths),
            "alphabet": list(self.log.alphabet),
            "held_out_sessions": self.held_out_sessions,
            "perplexity": self.perplexities,
            "learned_states": self.learned_states,
            "model_states": self.model.machine.written_states,
            "hidden_models": len(self.model.hidden),
            "least_likely": [
                each._asdict() | {"word": list(each.word)} for each in self.least_likely
            ],
        }

    def _pictures(self) -> "list[Group]":
        from dmmkit.drawing.display import machine_picture

        return [machine_picture(self.learned)]

    def _lines(self) -> Iterator[str | None]:
        yield self.log.read_as
        held_out = phrases.counted(self.held_out_sessions, "held-out session")
        yield f"The perplexity for each event, on {held_out} (lower is better):"
        yield phrases.table([f"  {name}", *rest] for name, *rest in self.table[1:])
        yield "The sessions with the least likely steps, which may well be normal:"
        for each in self.least_likely[:_PRINTED]:
            step = "its end" if each.event is None else phrases.visible(each.event)
            yield (
                f"  {phrases.visible(each.case)}, {phrases.word_text(each.word, most=12)}: {step} "
                f"at position {each.position} has probability {each.probability:.2g}."
            )
        yield self.saved
