"""Anything that names a machine, and the questions asked of machines of every type."""
