"""Pictures of machines, functions and networks.

`layout/` places a diagram's parts, `pictures/` makes plain shapes, and `backends/` writes them.
"""
