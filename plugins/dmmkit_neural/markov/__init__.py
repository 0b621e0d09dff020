"""The `hmm` learner: hidden Markov models propose machines, and description length picks one.

`__init__.pyi` lists what is imported on first use: the training modules need numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
