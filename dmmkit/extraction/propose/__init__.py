"""Ways to guess the machine that a model computes."""
