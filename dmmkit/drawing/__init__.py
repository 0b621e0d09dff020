"""Pictures of machines, functions and networks."""
