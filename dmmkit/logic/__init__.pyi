from . import (
    build as build,
    combinational as combinational,
    debruijn as debruijn,
    from_automaton as from_automaton,
    listing as listing,
    syntax as syntax,
    tables as tables,
)
