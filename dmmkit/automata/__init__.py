"""Listed machines and their algorithms.

They need numpy, which a symbolic question should not wait for. Code that serves both kinds takes
them as attributes of this package, which loads each on first use; `__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
