"""Ways to show that a model and a machine agree on every string."""
