"""From a trained model to an automaton, with the evidence that the two agree.

The terms are those of active automata learning. The model is the *system under learning*
(`system.py`, `queries.py`). The methods in `propose/` guess machines, called *hypotheses*. An
*equivalence oracle* from `refute/` tests each one, `prove/` tries to prove it, and `judge.py`
combines the two into a result. A system with a reset and a step is asked and tested in `live/`. The
public functions are in `extract.py` and `decide.py`.
"""
