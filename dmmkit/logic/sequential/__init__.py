"""Counting, merging and comparing the states of circuits.

There are three exact methods: linear algebra (`affine`, `switched`), decision diagrams (`symbolic`)
and listing the states (`search`, `reached`, `explicit`). `spaces` chooses among them for one
circuit, and `equivalence` for two. `invariants` proves what it can where all meet their limits.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
