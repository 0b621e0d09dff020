"""Anything that names a machine, and the questions asked of machines of every type."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
