"""`LogRun`: what `learn` gives for a log, with the sessions that its model finds least likely."""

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

_LISTED, _PRINTED = 20, 3  # The least likely sessions on the page, and in the terminal.
_BATCH_SYMBOLS = 2**20  # A large log is scored in parts, of some tens of megabytes each.


class Oddity(NamedTuple):
    """A session, its least likely step, and what was expected there. None stands for the stop."""

    case: str
    word: Word
    log_probability: float
    position: int
    event: str | None
    probability: float
    expected: str | None


@dataclass(frozen=True)
class LogRun(Result):
    """The result of `learn` on a log. `likelihood` takes it, and printing it gives a summary.

    Attributes
    ----------
    learned : ProbabilisticAutomaton
        A small machine to read.
    model : LogModel
        The best model. Its `machine` is the finest automaton, which it may mix with others.
    perplexities : dict
        For `model`, `machine` and `bigram`: among how many equally likely events a held-out step
        might as well be chosen. Lower is better.
    """

    learned: ProbabilisticAutomaton
    model: LogModel
    perplexities: dict[str, float]
    held_out_sessions: int
    log: Log
    target_name: str
    seed: int
    saved: str = ""

    @property
    def learned_states(self) -> int:
        """The number of the small machine's states."""
        return self.learned.written_states

    @cached_property
    def least_likely(self) -> list[Oddity]:
        """The different sessions that have the least likely steps."""
        strings, machine = self.log.strings, self.model.machine
        cuts = np.flatnonzero(np.diff(strings.offsets[1:] // _BATCH_SYMBOLS)) + 1
        batches = map(strings.take, np.split(np.arange(len(strings)), cuts))
        parts = [self.model.scores(batch) for batch in batches]
        scores, found = Scores(*map(np.concatenate, zip(*parts, strict=True))), []
        # Repeats have equal scores, so one session for each pair of scores is enough. A complex
        # number holds such a pair, and sorts by its real part first.
        firsts = np.unique(-scores.surprise + 1j * scores.log_probability, return_index=True)[1]
        for number in firsts[:_LISTED].tolist():
            word, at = strings[number], scores.position.item(number)
            total, surprise = scores.log_probability.item(number), scores.surprise.item(number)
            chances = dict[str | None, float](machine.next_probabilities(word[:at]).items())
            chances[None] = 1 - sum(chances.values())
            case = self.log.cases[number] if self.log.cases else f"#{number + 1}"
            event, expected = [*word, None][at], max(chances, key=chances.__getitem__)
            found.append(Oddity(case, word, total, at, event, float(np.exp(-surprise)), expected))
        return found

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
            "least_likely": [odd._asdict() | {"word": list(odd.word)} for odd in self.least_likely],
        }

    def _pictures(self) -> "list[Group]":
        from dmmkit.drawing.display import machine_picture

        return [machine_picture(self.learned)]

    def _lines(self) -> Iterator[str | None]:
        yield self.log.read_as
        held_out = phrases.counted(self.held_out_sessions, "held-out session")
        yield f"The perplexity for each event, on {held_out} (lower is better):"
        yield phrases.table([f"  {name}", *rest] for name, *rest in self.table[1:])
        yield "The least likely sessions:"
        for odd in self.least_likely[:_PRINTED]:
            step = "its end" if odd.event is None else phrases.visible(odd.event)
            yield (
                f"  {phrases.visible(odd.case)}, {phrases.word_text(odd.word, 12)}: {step} at "
                f"position {odd.position} has probability {odd.probability:.2g}."
            )
        yield self.saved
