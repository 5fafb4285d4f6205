"""Lays tissues out in one state array and one table, as a program for `rlmuscle.compute`."""

from collections.abc import Mapping, Sequence

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.compute.primitives import LANES
from rlmuscle.compute.program import Program
from rlmuscle.flesh import lattice
from rlmuscle.flesh.cycle import Cycle, frame_stages
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.levels import Level, build_levels, carrier_weights, carriers, padded
from rlmuscle.flesh.tissue import Contacts, Tissue


class _Memory:
    """Hands out aligned blocks of the state."""

    def __init__(self) -> None:
        self.size = 0
        self._blocks: list[tuple[int, FloatArray]] = []

    def reserve(self, size: int) -> int:
        start = self.size
        self.size += padded(size)
        return start

    def add(self, values: FloatArray) -> int:
        start = self.reserve(values.size)
        self._blocks.append((start, values.ravel()))
        return start

    def state(self) -> FloatArray:
        state = np.zeros(self.size, np.float32)
        for start, values in self._blocks:
            state[start : start + len(values)] = values
        return state


def _starts(sizes: IntArray) -> IntArray:
    return np.cumsum(sizes) - sizes


def _describe(row: IntArray, level: Level, mirrored: bool) -> None:
    strides = lattice.strides(level.shape)
    row[[at.SIZE, at.LINES, at.SEGMENTS]] = level.fields.shape[1], strides[0], level.shape[0] - 1
    row[at.RING : at.DIAGONAL] = np.resize(lattice.ring(mirrored) @ strides, 8)
    row[[at.ACROSS, at.DIAGONAL]] = strides[1], strides.sum()


def _contact_fields(contacts: Contacts, size: int, tissues: Sequence[Tissue], firsts: IntArray) -> FloatArray:
    fields = np.zeros((at.CONTACT_FIELDS, size), np.float32)
    for other, side in set(zip(contacts.tissue, contacts.face, strict=True)):
        grid = lattice.faces(tissues[other].shape, tissues[other].mirrored)[side]
        steps = (grid[1, 0] - grid[0, 0], grid[0, 1] - grid[0, 0])
        face = np.array([firsts[other] + grid[0, 0], *steps, grid.shape[0] - 1, grid.shape[1] - 1])
        touching = contacts.vertices[(contacts.tissue == other) & (contacts.face == side)]
        fields[at.FACE : at.FACE_POINT, touching] = face[:, None]
    fields[at.FACE_POINT :, contacts.vertices] = [
        *contacts.point.T,
        contacts.gap,
        contacts.push,
        contacts.pull,
    ]
    return fields


def assemble(
    tissues: Sequence[Tissue], contacts: Mapping[int, Contacts], cycle: Cycle, substeps: int
) -> Program:
    """One run of the program is one frame. Its input is, for each substep, the pose and every drive."""
    memory = _Memory()
    table = np.zeros((len(tissues), cycle.levels, at.COLUMNS), np.int32)
    pose_size = at.TRANSFORMS + 8 * tissues[0].weights.shape[-1]
    substep_size = pose_size + at.DRIVE_SIZE * len(tissues)
    inputs = memory.reserve(substeps * substep_size)
    table[..., at.POSE], table[..., at.SUBSTEP_SIZE] = inputs, substep_size
    table[..., at.DRIVE] = inputs + pose_size + at.DRIVE_SIZE * np.arange(len(tissues))[:, None]

    for rows, tissue in zip(table, tissues, strict=True):
        for row, level in zip(rows, build_levels(tissue, cycle.levels), strict=True):
            _describe(row, level, tissue.mirrored)
            row[at.BASE] = memory.add(level.fields)
        rows[:, at.CARRIER : at.RING] = carriers(tissue)
        rows[:, at.CARRIED] = carrier_weights(tissue).any(0).sum()
        rows[0, at.SURFACE] = padded(len(lattice.surface(tissue.shape)))

    finest = table[:, 0]
    if contacts:
        firsts = _starts(finest[:, at.SIZE])
        finest[:, at.SHARED_SIZE] = finest[:, at.SIZE].sum()
        finest[:, at.SHARED] = memory.reserve(3 * finest[0, at.SHARED_SIZE]) + firsts
        for index, touching in contacts.items():
            size = finest[index, at.TOUCHING] = finest[index, at.SIZE]
            finest[index, at.CONTACT] = memory.add(_contact_fields(touching, size, tissues, firsts))

    output_size = int(finest[:, at.SURFACE].sum())
    outputs = memory.reserve(at.OUTPUT_FIELDS * output_size)
    finest[:, at.OUTPUT], finest[:, at.OUTPUT_SIZE] = outputs + _starts(finest[:, at.SURFACE]), output_size
    for row in finest:
        row[at.HEALTH] = memory.reserve(2 * row[at.LINES] + LANES)
    outputs_end = memory.size

    # Stencils reach back before the first scratch field and past the last: they must find zeros there.
    margin = int(finest[:, at.DIAGONAL].max()) + LANES
    for rows in table:
        memory.reserve(margin)
        rows[:, at.SCRATCH] = memory.reserve(at.SCRATCH_FIELDS * rows[0, at.SIZE])
    memory.reserve(margin)
    return Program(
        memory.state(),
        table,
        frame_stages(cycle, substeps, bool(contacts)),
        inputs=slice(inputs, inputs + substeps * substep_size),
        outputs=slice(outputs, outputs_end),
    )
