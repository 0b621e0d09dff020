"""`HMM`: the settings of the `hmm` learner. The search itself is imported when it is first run."""

from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

import numpy as np

from dmmkit import AutomatonModel, Sample, SampleError, Strings, Tags
from dmmkit_neural import checks, markov

Source = Literal["labels", "walks", "patterns", "merging"]


@dataclass(frozen=True)
class HMM:
    """Hidden Markov models and a search for the shortest machine. Suits long or noisy strings.

    It gathers machines from several sources, improves them by simulated annealing, and keeps the
    one with the shortest description: its size plus the cost of its errors.

    Parameters
    ----------
    source : {"labels", "walks", "patterns", "merging"}, optional
        Take machines only from a hidden Markov model of the labels, from one of the accepted
        strings, from rules about patterns, or from `edsm`. By default, from all that suit.
    states : int, optional
        The states of each hidden Markov model, rounded up to a multiple of 16.
    effort : float, default 1
        A factor on the work of every search. Raise it if training has not converged.

    Raises
    ------
    LearnerError
        If a setting is out of range.

    Examples
    --------
    >>> HMM(source="patterns", effort=2).tags.noise
    True
    """

    source: Source | None = None
    states: int | None = None
    effort: float = 1.0

    tags: ClassVar[Tags] = Tags(
        classes=True, per_step=True, noise=True, positive_only=True, long_strings=True, cost=25
    )

    def __post_init__(self) -> None:
        checks.check_choice("source", self.source, get_args(Source))
        checks.check_whole("states", self.states, 1, 1024)
        checks.check_number("effort", self.effort, 0.01, 1000, required=True)

    def fit(self, sample: Sample, seed: int = 0) -> AutomatonModel:
        """Learn a machine.

        Parameters
        ----------
        sample : Sample
            Labelled strings, accepted strings alone, or traces. Some labels may be wrong.
        seed : int, default 0
            The seed of every random choice.

        Returns
        -------
        AutomatonModel
            The machine. `history.converged` says that it makes no error, or that several searches
            ended at it.

        Raises
        ------
        SampleError
            If the sample is empty.
        LearnerError
            If the chosen `source` cannot use this kind of sample.

        Examples
        --------
        >>> sample = dmmkit.Sample.from_strings(["ab", "abab", "ababab"], [True] * 3)
        >>> HMM(effort=0.01).fit(sample).predict(["abab"]).tolist()
        [True]
        """
        rng = checks.generator(seed)
        if not (sample.codes.size and sample.alphabet):
            raise SampleError("There are no strings to learn from.")
        return markov.portfolio.fit(self, sample, rng)

    def fit_log(self, strings: Strings, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Fit a hidden Markov model to strings with no labels. `dmmkit.learn` calls this on a log.

        Parameters
        ----------
        strings : Strings
            The sessions, repeats included.
        seed : int, default 0
            The seed of every random choice.

        Returns
        -------
        moves, stops : arrays
            The probabilities `moves[symbol, state, next]` and `stops[state]`. State 0 is the start.

        Examples
        --------
        >>> HMM().fit_log(dmmkit.Strings.of(["ab", "abab"]))[0].shape
        (2, 16, 16)
        """
        return markov.logs.fit(strings, self.states, self.effort, checks.generator(seed))

    @staticmethod
    def restore(data: checks.Data, arrays: checks.Arrays) -> AutomatonModel:
        """Rebuild a model from what its `to_arrays` gave. `dmmkit.load_model` calls this."""
        return AutomatonModel.restored(data, arrays, "hmm")
