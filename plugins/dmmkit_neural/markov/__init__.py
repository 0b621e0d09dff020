"""The `hmm` learner: several searches propose machines, and the shortest description wins."""

from dmmkit_neural.markov.learner import HMM

__all__ = ["HMM"]
