"""Feed-forward networks with delay lines (Clouse, Giles, Horne and Cottrell, 1994).

`__init__.pyi` lists what is imported on first use, since training needs numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
