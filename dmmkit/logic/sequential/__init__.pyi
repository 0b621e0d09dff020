from . import (
    equations as equations,
    equivalence as equivalence,
    explicit as explicit,
    miter as miter,
    spaces as spaces,
    symbolic as symbolic,
)
