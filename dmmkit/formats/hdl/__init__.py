"""Hardware designs: reading them through Yosys, and writing netlists."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["read"])
