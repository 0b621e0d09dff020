from . import logs as logs, portfolio as portfolio
from .learner import HMM as HMM
