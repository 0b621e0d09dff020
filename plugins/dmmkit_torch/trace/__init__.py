"""Find the recurrence that a PyTorch module computes, by watching its `forward` on short strings.

`recorder` turns each run into expressions in a `graph`, one of its `calls` at a time, while
`lengths` watches for branches on the length. `recurrence` finds the step that the expressions
repeat, and `programs` or `windows` writes it as a `dmmkit.Computation`. `derive` does all that in
order, and tests the result against `forward`.
"""
