"""Patterns in two syntaxes, read into automata and written from them."""
