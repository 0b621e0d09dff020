"""Listed machines and their algorithms.

A machine is *listed* when arrays hold its states, and *symbolic* when formulas define them. These
modules need numpy, which a symbolic question should not wait for. So code that serves both takes
them as attributes of this package, which loads each on first use; `__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
