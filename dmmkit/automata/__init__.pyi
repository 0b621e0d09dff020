from . import (
    definite as definite,
    dont_cares as dont_cares,
    events as events,
    finite_memory as finite_memory,
    language as language,
    minimize as minimize,
    nfa as nfa,
    pairs as pairs,
    recode as recode,
    separate as separate,
    sparse as sparse,
    startless as startless,
    user_machine as user_machine,
)
from .automaton import Automaton as Automaton
from .nfa import NFA as NFA
from .patterns.read import pattern_automata as pattern_automata
from .patterns.write import pattern_of as pattern_of
