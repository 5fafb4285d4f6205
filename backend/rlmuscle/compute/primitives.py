"""How a kernel reaches memory, written for one thread that handles one item.

CUDA compiles these functions as they stand. The CPU replaces each with its twin in `lanes`, which
handles `LANES` neighbouring items at once. So a kernel never branches on data, and its loops run
equally long for all the items of a patch.
"""

from typing import Any

import numpy as np

from rlmuscle.arrays import Real

LANES = 16
RECORD = 4  # floats

Memory = Any  # a flat array: float32 for the state, int32 for the table
Record = tuple[Real, tuple[Real, Real, Real]]


def load(state: Memory, address: int) -> Real:
    """This item's value; the next item's is at the next address."""
    return state[address]


def uniform(state: Memory, address: int) -> Real:
    """One value that all items share."""
    return state[address]


def gather(state: Memory, address: int, offset: Real) -> Real:
    """The value at a whole-numbered offset, below 2**24, that differs from item to item."""
    return state[address + np.int32(offset)]


def gather_record(state: Memory, address: int, offset: Real) -> Record:
    """Four values in a row from there, which costs the CPU little more than one."""
    at = address + np.int32(offset)
    return (state[at], (state[at + 1], state[at + 2], state[at + 3]))


def store_record(state: Memory, address: int, item: int, value: Record) -> None:
    """Write this item's record in an array of them that starts at `address`."""
    at = address + RECORD * item
    state[at] = value[0]
    state[at + 1] = value[1][0]
    state[at + 2] = value[1][1]
    state[at + 3] = value[1][2]


def store(state: Memory, address: int, value: Real) -> None:
    """Write this item's value. The CPU rounds the number of items up to a multiple of `LANES`."""
    state[address] = value


def store_within(state: Memory, address: int, value: Real, items_left: int) -> None:
    """Write this item's value, and nothing past the last of the `items_left` items from here on."""
    state[address] = value
