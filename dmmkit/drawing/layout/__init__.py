"""Positions for states, edges and labels."""
