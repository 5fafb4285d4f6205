"""How a kernel reaches memory, written for one thread that handles one item.

CUDA compiles these functions as they stand. The CPU replaces each with its twin in `lanes`, which
handles `LANES` neighbouring items at once. So a kernel never branches on data, and its loops run
equally long for all the items of a patch.
"""

from typing import Any

import numpy as np

from rlmuscle.arrays import Real

LANES = 16

Memory = Any  # a flat array: float32 for the state, int32 for the table


def load(state: Memory, address: int) -> Real:
    """This item's value; the next item's is at the next address."""
    return state[address]


def uniform(state: Memory, address: int) -> Real:
    """One value that all items share."""
    return state[address]


def gather(state: Memory, address: int, offset: Real) -> Real:
    """The value at a whole-numbered offset, below 2**24, that differs from item to item."""
    return state[address + np.int32(offset)]


def store(state: Memory, address: int, value: Real) -> None:
    """Write this item's value. The CPU rounds the number of items up to a multiple of `LANES`."""
    state[address] = value


def store_within(state: Memory, address: int, value: Real, items_left: int) -> None:
    """Write this item's value, and nothing past the last of the `items_left` items from here on."""
    state[address] = value
