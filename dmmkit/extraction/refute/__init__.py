"""Equivalence oracles, which look for a string on which a model and a hypothesis differ."""
