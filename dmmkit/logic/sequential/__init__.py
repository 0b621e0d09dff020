"""A circuit's states: counted, merged and compared, and listed only where nothing else will do."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
