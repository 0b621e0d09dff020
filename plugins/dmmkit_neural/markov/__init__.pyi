from . import portfolio as portfolio
from .learner import HMM as HMM
