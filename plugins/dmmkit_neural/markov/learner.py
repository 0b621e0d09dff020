"""`HMM`: the settings of the `hmm` learner. The search itself is imported when it is first run."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np

from dmmkit import AutomatonModel, Learner, Sample, SampleError, Strings, Tags
from dmmkit_neural.checks import Arrays, Checked, Data, Range, generator

Source = Literal["labels", "walks", "patterns", "merging"]


@dataclass(frozen=True)
class HMM(Checked, Learner):
    """Hidden Markov models and a search for the shortest machine. Suits long or noisy strings.

    It gathers machines from several sources, improves them by simulated annealing, and keeps the
    one with the shortest description: its size plus the cost of its errors. `fit` takes labelled
    strings, accepted strings alone, or traces, and returns an `AutomatonModel`. Training has
    converged if the machine makes no error, or if several searches ended at it.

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
        If a setting is out of range, or in `fit` if the `source` cannot use that kind of sample.

    Examples
    --------
    >>> sample = dmmkit.Sample.from_strings(["ab", "abab", "ababab"], [True] * 3)
    >>> HMM(effort=0.01).fit(sample).predict(["abab"]).tolist()
    [True]
    """

    source: Source | None = None
    states: Annotated[int | None, Range(1, 1024)] = None
    effort: Annotated[float, Range(0.01, 1000)] = 1.0

    # The tags say which samples it suits. If no learner is named, those of least `cost` go first.
    tags: ClassVar[Tags] = Tags(
        classes=True, per_step=True, noise=True, positive_only=True, long_strings=True, cost=25
    )

    def fit(self, sample: Sample, seed: int = 0) -> AutomatonModel:
        from dmmkit_neural.markov import portfolio

        if not (sample.codes.size and sample.alphabet):
            raise SampleError("There are no strings to learn from.")
        return portfolio.fit(self, sample, generator(seed))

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
        from dmmkit_neural.markov.baum_welch import fit_log

        return fit_log(strings, self.states, self.effort, generator(seed))

    @staticmethod
    def restore(data: Data, arrays: Arrays) -> AutomatonModel:
        """Internal: rebuild a model from what its `to_arrays` gave, for `dmmkit.load_model`."""
        return AutomatonModel.restored(data, arrays, "hmm")
