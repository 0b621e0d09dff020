"""The checker: the only code that can make a result `proved`.

It imports no package but numpy, and trusts nothing that a search found or a file says. Each
function whose name begins with `check_` returns if its claim holds, and raises `Refusal` if not.
The searches use its bounds, but nothing that they do counts until it has been checked here.

Read `claims`, `operations` and `networks` first. Then `zonotopes` and `recurrent` deal with
recurrent networks, and `windows` with networks that read only the last few symbols.
"""
