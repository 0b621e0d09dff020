"""Shapes written as SVG, TikZ, DOT, PNG or PDF."""
