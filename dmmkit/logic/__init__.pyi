from . import (
    bdd as bdd,
    build as build,
    combinational as combinational,
    count as count,
    debruijn as debruijn,
    difference as difference,
    from_automaton as from_automaton,
    groups as groups,
    listing as listing,
    sequential as sequential,
    syntax as syntax,
    tables as tables,
)
