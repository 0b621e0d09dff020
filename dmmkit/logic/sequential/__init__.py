"""Counting, merging and comparing the states of circuits.

There are three exact methods: linear algebra (`affine`), decision diagrams (`symbolic`) and a table
of every state (`explicit`). `spaces` chooses among them for one circuit, and `equivalence` for two.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
