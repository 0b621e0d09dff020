"""What a course needs: the work behind a minimization, and marking a class's answers."""

import lazy_loader

# The pages need much of the drawing package, which plain text should not wait for.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
