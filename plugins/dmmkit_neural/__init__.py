"""The learners that train a network or a hidden Markov model.

`delay` holds `idnn` and `nnfir`, `recurrent` holds `rnn` and `hmm-rnn`, and `markov` holds `hmm`.
The modules beside them are what their numba kernels and their checks of settings share.
"""
