from . import fitting as fitting
from .learner import HMM as HMM
