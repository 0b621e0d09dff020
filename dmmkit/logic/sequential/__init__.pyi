from . import (
    equations as equations,
    equivalence as equivalence,
    explicit as explicit,
    invariants as invariants,
    miter as miter,
    reached as reached,
    search as search,
    spaces as spaces,
    symbolic as symbolic,
)
