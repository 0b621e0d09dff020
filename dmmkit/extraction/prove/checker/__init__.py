"""The checker: the only code whose word makes a machine `proved`.

It imports numpy and nothing else, and trusts nothing that a search found. Each `check_` function
returns if the model gives the machine's output on every string, and raises `Refusal` otherwise.
Read `claims`, then `intervals`, then either `zones` and `recurrent`, or `windows`.
"""
