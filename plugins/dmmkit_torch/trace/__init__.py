"""Find the recurrence that a PyTorch module computes, by watching its `forward` on short strings.

`recorder` turns each run into expressions in a `graph`, one of its `calls` at a time. `recurrence`
finds the step that the expressions repeat, and `programs` or `windows` writes it as a
`dmmkit.Computation`. `derive` does all that in order, and tests the result against `forward`.

A few runs stand for all others only if nothing else steers the module's Python code. So `bytecode`
follows that code, `sizes` sees what it does with the length and the size of the batch, and
`surroundings` what else it reads. What they cannot follow leaves the module without a proof.
"""
