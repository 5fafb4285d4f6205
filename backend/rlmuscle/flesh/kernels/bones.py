"""Keeps muscles and skin out of the bones, each of which is a grid of signed distances."""

import numpy as np

from rlmuscle.arrays import Real
from rlmuscle.compute.primitives import RECORD, Memory, Record, gather, gather_record, uniform
from rlmuscle.compute.vectors import Vector, add_scaled, clamp, dot, either, mix, positive, scale, sub, unit
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.kernels import table as col
from rlmuscle.flesh.kernels.layout import get, get3, put, slot
from rlmuscle.flesh.kernels.pressing import add_spring, resist
from rlmuscle.flesh.kernels.stepping import uniform_record
from rlmuscle.flesh.kernels.table import constant, pose_at

MOST_PRESSURE = 6.0e4  # Pa

Frame = tuple[Record, Record, Record]  # for each axis of a grid, the origin's coordinate and its gradient


def _voxel(grid: Record, frame: Frame, point: Vector, lead: float) -> tuple[Real, Vector]:
    """The voxel before a point that is moved on by `lead`, and the way to the next.

    A grid's record is its offset from the first record, and its shape.
    """
    shape = grid[1]
    x = clamp(frame[0][0] + dot(frame[0][1], point) + lead, 0.0, shape[0] - 1.01)
    y = clamp(frame[1][0] + dot(frame[1][1], point) + lead, 0.0, shape[1] - 1.01)
    z = clamp(frame[2][0] + dot(frame[2][1], point) + lead, 0.0, shape[2] - 1.01)
    cell = (np.floor(x), np.floor(y), np.floor(z))
    return (grid[0] + (cell[0] * shape[1] + cell[1]) * shape[2] + cell[2], sub((x, y, z), cell))


def _distance(state: Memory, grids: int, grid: Record, frame: Frame, point: Vector) -> tuple[Real, Vector]:
    """Trilinear distance, and its gradient."""
    shape = grid[1]
    first, share = _voxel(grid, frame, point, 0.0)
    near = _in_plane(state, grids, first, shape[2], share)
    far = _in_plane(state, grids, first + shape[1] * shape[2], shape[2], share)
    gradient = scale(frame[0][1], far[0] - near[0])
    gradient = add_scaled(gradient, frame[1][1], mix(near[1], far[1], share[0]))
    gradient = add_scaled(gradient, frame[2][1], mix(near[2], far[2], share[0]))
    return (mix(near[0], far[0], share[0]), gradient)


def _in_plane(state: Memory, grids: int, first: Real, stride: Real, share: Vector) -> Vector:
    """Bilinear distance, and its slopes along y and z."""
    low = gather_record(state, grids, first)
    high = gather_record(state, grids, first + stride)
    below = mix(low[0], low[1][0], share[2])
    above = mix(high[0], high[1][0], share[2])
    return (
        mix(below, above, share[1]),
        above - below,
        mix(low[1][0] - low[0], high[1][0] - high[0], share[1]),
    )


def choose_bone(state: Memory, table: Memory, row: int, item: int, tick: int) -> None:
    """Find which of the bones about the patch is nearest."""
    here = slot(table, row, item)
    grids = table[row + col.BONE_GRIDS]
    point = get3(state, here, at.START)
    nearest = get(state, here, at.NEAREST_BONE)
    least = nearest * 0.0 + 1.0
    for index in range(table[row + col.BONES]):
        bone = table[row + col.BONE + index]
        source = pose_at(table, row, tick) + table[row + col.BONE_FRAMES] + col.TRANSFORM_SIZE * bone
        frame = (
            uniform_record(state, source),
            uniform_record(state, source + 4),
            uniform_record(state, source + 8),
        )
        grid = uniform_record(state, grids + RECORD * bone)
        distance = gather(state, grids, _voxel(grid, frame, point, 0.5)[0])
        nearest = either(nearest, np.float32(bone), positive(least - distance))
        least = np.minimum(least, distance)
    put(state, here, at.NEAREST_BONE, nearest)


def touch_bone(state: Memory, table: Memory, row: int, item: int, tick: int) -> None:
    here = slot(table, row, item)
    pose = pose_at(table, row, tick)
    grids = table[row + col.BONE_GRIDS]
    frames = pose + table[row + col.BONE_FRAMES]
    bone = get(state, here, at.NEAREST_BONE)
    source = bone * col.TRANSFORM_SIZE
    frame = (
        gather_record(state, frames, source),
        gather_record(state, frames + 4, source),
        gather_record(state, frames + 8, source),
    )
    grid = gather_record(state, grids, bone * RECORD)
    distance, gradient = _distance(state, grids, grid, frame, get3(state, here, at.START))
    at_rest = np.minimum(distance, constant(state, table, row, col.BONE_GAP))
    onset = either(get(state, here, at.BONE_ONSET), at_rest, uniform(state, pose + col.LEARNS))
    put(state, here, at.BONE_ONSET, onset)
    pressure, slope = resist(onset - distance, constant(state, table, row, col.BONE_FIRMNESS), MOST_PRESSURE)
    area = get(state, here, at.AREA)
    add_spring(state, here, unit(gradient), area * pressure, area * slope)
