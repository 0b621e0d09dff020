from . import classes as classes, fitting as fitting, network as network, vectors as vectors
from .learners import HMMRNN as HMMRNN, RNN as RNN
