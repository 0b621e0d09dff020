"""Pictures of machines, functions and networks.

`views.py` chooses a picture, a module of `pictures/` makes it of plain `shapes`, and one of the
`backends/` writes those in a format. For a state diagram, `layout/` finds where everything goes.
"""
