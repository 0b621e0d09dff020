"""Prove that a model and a machine agree on every string.

`certify` runs the searches (`boxes`, `ellipsoids`), which look for an invariant and are not
trusted. What they find becomes a `certificate`, which counts only once the `checker` has passed it.
`verify` puts a saved certificate to the checker again.
"""
