from . import pruning as pruning, trainer as trainer
from .learners import IDNN as IDNN, NNFIR as NNFIR
from .network import DelayNetwork as DelayNetwork
from .wired import WiredNetwork as WiredNetwork
