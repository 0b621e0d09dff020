"""Ways to find a string on which a model and a machine differ."""
