from . import (
    build as build,
    debruijn as debruijn,
    from_automaton as from_automaton,
    listing as listing,
    syntax as syntax,
    tables as tables,
)
