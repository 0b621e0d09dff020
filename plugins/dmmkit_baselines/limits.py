"""This plugin's limits. `DMMKIT_MAX_<NAME>` in the environment changes one."""

from dmmkit import limits

TREE_NODES = limits.Limit(
    "TREE_NODES", 2**25, "Prefixes of a sample given to state merging, up to 100 bytes each."
)
MERGE_STEPS = limits.Limit(
    "MERGE_STEPS", 2**30, "Nodes that trial merges visit. After that, the rest stays unmerged."
)
