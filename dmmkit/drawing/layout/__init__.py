"""Positions for the states, edges and labels of a state diagram. `choose.py` is the way in."""
