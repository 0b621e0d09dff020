"""Feed-forward networks with delay lines (Clouse, Giles, Horne and Cottrell, 1994)."""

from dmmkit_neural.delay.learners import IDNN, NNFIR
from dmmkit_neural.delay.network import DelayNetwork
from dmmkit_neural.delay.wired import WiredNetwork

__all__ = ["IDNN", "NNFIR", "DelayNetwork", "WiredNetwork"]
