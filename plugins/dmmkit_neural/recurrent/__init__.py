"""Recurrent networks, and their hybrid with hidden Markov models."""

from dmmkit_neural.recurrent.learners import HMMRNN, RNN

__all__ = ["HMMRNN", "RNN"]
