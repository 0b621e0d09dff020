"""Limits on the memory and the time that state merging spends.

Each has a name, a default and a description. The environment variable `DMMKIT_MAX_<NAME>`
changes one.
"""

from dmmkit import limits

TREE_NODES = limits.Limit(
    "TREE_NODES", 2**25, "Prefixes of a sample given to state merging, up to 100 bytes each."
)
MERGE_STEPS = limits.Limit(
    "MERGE_STEPS", 2**30, "Nodes that trial merges visit. After that, the rest stays unmerged."
)
