"""Reading formulas and equations from text, and writing them as text, LaTeX or sympy.

`statements` splits a text into equations, `scanner` turns each into tokens, `grammar` parses those
into an `Expression`, and `formula` joins these three. `parser` decides which kind of machine the
equations define.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
