"""Boolean functions and circuits, held as formulas, netlists and binary decision diagrams.

The modules that `__init__.pyi` names are loaded when they are first used, so that a purely symbolic
question never waits for numpy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
