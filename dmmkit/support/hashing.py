"""The hash table that all kernels use: separate chaining, in two arrays of whole numbers.

Its items are the numbers from 0, and the caller keeps their keys. `first[bucket]` is the newest
item in a bucket, and `following[item]` the next older one. A search follows that list, and compares
keys in its own way, until it finds its key or reaches `END`. The small kernels set `_nrt=False`,
which spares the reference counting of their arrays.
"""

import numpy as np
from numpy.typing import NDArray

from dmmkit.support.kernels import kernel

Items = NDArray[np.int32]
Keys = NDArray[np.uint64]

END = -1  # It ends a bucket's list, as no item has a negative number.
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio.
_HALF = np.uint64(32)  # A product's upper half is the better mixed.


def empty_table(room: int, buckets: int | None = None) -> tuple[Items, Items]:
    """The arrays `first` and `following`, for up to `room` items.

    They are made outside kernels, because numpy asks the system for huge pages and numba does not.
    """
    first = np.empty(1 << ((buckets or room) - 1).bit_length(), np.int32)
    first.fill(END)
    return first, np.empty(room, np.int32)


@kernel(forceinline=True, _nrt=False)
def mixed(value: np.uint64) -> np.uint64:
    """Scramble a number's bits, as one step of a hash."""
    value *= MULTIPLIER
    return value ^ (value >> _HALF)


@kernel(forceinline=True, _nrt=False)
def bucket_of(first: Items, hashed: np.integer) -> np.uint64:
    """The bucket of a hash. The number of buckets is a power of two."""
    return np.uint64(np.int64(hashed) & (len(first) - 1))


@kernel(forceinline=True, _nrt=False)
def link(first: Items, following: Items, bucket: np.uint64, item: int) -> None:
    following[item], first[bucket] = first[bucket], item


@kernel(forceinline=True, _nrt=False)
def unlink(first: Items, following: Items, bucket: np.uint64, item: int) -> None:
    """Take an item out of a bucket's list, in which it must be."""
    before = first[bucket]
    if before == item:
        first[bucket] = following[item]
    else:
        while following[before] != item:
            before = following[before]
        following[before] = following[item]


@kernel(forceinline=True, _nrt=False)
def number_of(first: Items, following: Items, keys: Keys, count: int, key: np.uint64) -> int:
    """The position of a key among the first `count` keys. A new one is added, at `count`."""
    bucket = bucket_of(first, key * MULTIPLIER >> _HALF)
    item = first[bucket]
    while item != END:
        if keys[np.uint32(item)] == key:  # An unsigned index spares numba's test for negatives.
            return item
        item = following[np.uint32(item)]
    keys[count] = key
    link(first, following, bucket, count)
    return count


def numbered(keys: Keys) -> tuple[Items, int]:
    """Number the distinct keys in order of first appearance, and count them."""
    return _numbered(keys, *empty_table(len(keys), 2 * len(keys)))


@kernel(interpret_small=True)
def _numbered(keys: Keys, first: Items, following: Items) -> tuple[Items, int]:
    numbers, distinct, count = np.empty(len(keys), np.int32), np.empty_like(keys), 0
    for each in range(len(keys)):
        numbers[each] = number = number_of(first, following, distinct, count, keys[each])
        count += int(number == count)
    return numbers, count


def first_equal_runs(values: Items, offsets: NDArray[np.int64]) -> Items:
    """For each run `values[offsets[i]:offsets[i + 1]]`, the first run that equals it."""
    return _first_equal_runs(values, offsets, *empty_table(max(1, len(offsets) - 1)))


@kernel(interpret_small=True)
def _first_equal_runs(
    values: Items, offsets: NDArray[np.int64], first: Items, following: Items
) -> Items:
    equals = np.empty(len(offsets) - 1, np.int32)
    for run in range(len(equals)):
        begin, length = offsets[run], offsets[run + 1] - offsets[run]
        hashed = np.uint64(length)
        for position in range(begin, begin + length):
            hashed = mixed(hashed + np.uint64(np.uint32(values[position])))
        bucket = bucket_of(first, hashed >> _HALF)
        item = first[bucket]
        while item != END:
            other, matched = offsets[item], 0
            if offsets[item + 1] - other == length:
                while matched < length and values[other + matched] == values[begin + matched]:
                    matched += 1
                if matched == length:
                    break
            item = following[item]
        if item == END:
            link(first, following, bucket, run)
        equals[run] = run if item == END else item
    return equals
