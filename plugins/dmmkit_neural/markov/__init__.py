"""The `hmm` learner: several searches propose machines, and the shortest description wins.

`__init__.pyi` lists what is imported on first use, since the searches need numba, which is slow
to load.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
