"""`Extraction`, the result of `extract` and `prove`: a machine, its evidence, and their text."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from dmmkit.analysis.check import check
from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import Word
from dmmkit.errors import LimitError
from dmmkit.extraction.prove.certificate import Certificate
from dmmkit.models.protocols import Model
from dmmkit.support import phrases
from dmmkit.support.results import Result

Evidence = Literal["proved", "tested", "refuted"]
GIVEN = "given"
"""The `method` of a result whose machine the user gave to `prove`."""
_ANSWERS = {
    "proved": "Yes: the model computes this machine.",
    "refuted": "No: the model does not compute this machine.",
    "tested": "Undecided: there is no proof that the model computes this machine, and no string is "
    "known on which they differ.",
}
_SHOWN_SYMBOLS = 80
"""A longer counterexample is abridged in the text, to about a line. JSON has all of it."""
_FORMULA_CHARACTERS = 1000
"""Longer equations are left out, as too long to read."""


@dataclass(frozen=True)
class Extraction(Result):
    """A machine, with the evidence on whether a model computes it.

    All the evidence compares the model with this machine. It says nothing about whether the model
    learned the target that it was trained on, unless that target was given to `prove`.

    Attributes
    ----------
    learned : Machine
        From `extract`, a minimal automaton, a function or a circuit. From `prove`, the one given.
    evidence : {"proved", "tested", "refuted"}
        Whether the model and the machine agree on every string, agreed on all the strings that
        were tested, or differ on `model_counterexample`.
    method : str
        The method that found the machine, or "given" from `prove`.
    basis : str
        Sentences that say how it was proved, or what was tested and why there is no proof.
    tested_strings : int
        Without a proof, how many different strings were tested.
    fidelity : float
        The share of those on which the two agree. The tests are meant to be hard, so this is no
        estimate of agreement on your data.
    held_out_strings : int
        How many of the `training` strings `extract` kept out of its search.
    held_out_agreement : float or None
        The share of those on which the two agree, or None if there were too few to hold any out.
    model_counterexample : word or None
        The shortest string found on which the two differ.
    agrees_to_length : int or None
        Without a proof, the length up to which the two are known to agree on every string. It is
        -1 if they differ on the empty string.
    certificate : Certificate or None
        With a proof, the data that `verify` checks.
    model : Model
        The model that was examined.
    max_length, batch_size : int or None
        The limits on what the model could be asked, so that a report can respect them too.

    Examples
    --------
    >>> result = dmmkit.extract(lambda word: word.endswith("ab"), "ab")
    >>> result.learned_states, result.evidence, result.fidelity
    (3, 'tested', 1.0)
    """

    learned: Machine
    evidence: Evidence
    method: str
    basis: str
    tested_strings: int = 0
    fidelity: float = 1.0
    model_counterexample: Word | None = None
    agrees_to_length: int | None = None
    certificate: Certificate | None = field(default=None, repr=False, compare=False)
    model: Model | None = field(default=None, repr=False, compare=False)
    max_length: int | None = field(default=None, repr=False, compare=False)
    batch_size: int | None = field(default=None, repr=False, compare=False)
    held_out_strings: int = 0
    held_out_agreement: float | None = None

    @cached_property
    def learned_states(self) -> int | None:
        """The size of the minimal machine, or None if it cannot be counted within the limits."""
        if not self.learned.is_symbolic:
            return self.learned.minimal().n_states
        with suppress(LimitError):
            return check(self.learned).minimal_states
        return None

    @property
    def formula(self) -> str | None:
        """The equations, and any inputs taken to precede a string. None for a table or if long."""
        text, function = self.learned.formula_text(), self.learned.as_function()
        if not text or len(text) > _FORMULA_CHARACTERS:
            return None
        if function is None or function.start_window is None:  # None means the default, all zeros.
            return text
        # A function's `order` is the least depth that it needs, which its formula already shows.
        depth = "" if function.depth == function.order else f"depth {function.depth} and "
        return f"{text}, with {depth}the start window {function.start}"

    @property
    def reach(self) -> str:
        """A sentence on the length up to which model and machine agree. It is empty if proved."""
        word, length = self.model_counterexample, self.agrees_to_length
        if length is None or length < 0:
            return ""
        agreement = f"The model and the machine agree on every string up to length {length:,}"
        if word is None:
            return f"{agreement}."
        if len(word) == length + 1:
            return f"{agreement}, and first differ at length {len(word):,}."
        return f"{agreement}, and the shortest known difference has length {len(word):,}."

    @property
    def on_held_out(self) -> str:
        """A sentence on `held_out_agreement`. It is empty if that is None, or there is a proof."""
        if self.held_out_agreement is None or self.evidence == "proved":
            return ""
        return (
            f"The model and the machine agree on {phrases.percent_text(self.held_out_agreement)} "
            f"of {self.held_out_strings:,} training strings that were held out from the search."
        )

    def to_json(self) -> dict[str, object]:
        word = self.model_counterexample
        keys = {
            **self._values("learned_states held_out_strings held_out_agreement"),
            **self._values("evidence tested_strings fidelity"),
            "model_counterexample": None if word is None else list(word),
            **self._values("agrees_to_length method basis"),
        }
        if (function := self.learned.as_function()) is not None:
            formula = function.brief(_FORMULA_CHARACTERS)
            keys |= {"formula": formula, "depth": function.depth, "start": function.start}
        elif self.learned.is_symbolic:
            keys["formula"] = self.formula
        return keys

    def _lines(self) -> Iterator[str]:
        if self.model_counterexample is not None:
            word = phrases.word_text(self.model_counterexample, _SHOWN_SYMBOLS)
            verdict = (
                f"the model and the machine differ on {word}, "
                f"and agreed on {phrases.percent_text(self.fidelity)} of the strings tested"
            )
        elif self.evidence == "proved":
            verdict = "the model and the machine agree on every string"
        else:
            verdict = f"the model and the machine agreed on {self.tested_strings:,} strings"
        yield self._machine_line()
        yield self.on_held_out
        yield f"Evidence: {self.evidence}; {verdict}. {self.basis}"
        yield self.reach

    def _machine_line(self) -> str:
        if self.method == GIVEN:
            return _ANSWERS[self.evidence]
        size = self.learned_states
        states = "an unknown number of states" if size is None else phrases.counted(size, "state")
        formula = f", {self.formula}" if self.formula else ""
        return f"Extracted a machine of {states}{formula}."
