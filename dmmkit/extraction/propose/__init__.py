"""Methods that propose hypotheses: machines that a model may compute, still to be tested."""
