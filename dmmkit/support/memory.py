"""A hint to the allocator, for work that makes and drops many arrays of some megabytes."""

import numpy as np

_LARGEST_KEPT = 31 * 2**20


def keep_freed_memory() -> None:
    """glibc hands such arrays back to the system, and faulting them in again can double the time.

    Once it has freed a larger one, it keeps up to twice that for reuse: see M_MMAP_THRESHOLD in
    mallopt(3). Other allocators are not affected.
    """
    np.empty(_LARGEST_KEPT, np.uint8)
