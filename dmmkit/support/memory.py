"""A hint to the allocator, for work that makes and drops many arrays of some megabytes."""

import numpy as np

_LARGEST_KEPT = 31 * 2**20  # Just under 32 MiB, which is the most to which glibc will adapt.


def keep_freed_memory() -> None:
    """Make glibc keep freed arrays for reuse, by making and dropping one large array.

    Otherwise it hands them back to the system, and must fault them in again. For an LSTM of 32
    units, that makes `verify` a quarter slower and `prove` about 5% slower. Once glibc has freed a
    larger array, it keeps up to twice that size: see M_MMAP_THRESHOLD in mallopt(3). Other
    allocators are not affected.
    """
    np.empty(_LARGEST_KEPT, np.uint8)
