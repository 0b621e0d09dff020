"""The learners that train a network or a hidden Markov model.

`delay` holds `idnn` and `nnfir`, `recurrent` holds `rnn` and `hmm-rnn`, and `markov` holds `hmm`.
Their learners import the training code only when they train, since it loads numba, which is slow.
"""
