"""Your own PyTorch network as a dmmkit model, and the `gru` and `lstm` learners.

`__init__.pyi` lists what is imported on first use, since PyTorch takes seconds.
"""

import lazy_loader

from dmmkit_torch.learners import require_torch

_imported, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    try:
        return _imported(name)
    except ModuleNotFoundError:
        require_torch()
        raise
