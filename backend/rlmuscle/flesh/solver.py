"""The XPBD multigrid solver: a model in, its surfaces out, a frame at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.compute.program import Program, Runner
from rlmuscle.flesh import lattice
from rlmuscle.flesh.assembly import assemble
from rlmuscle.flesh.cycle import Cycle
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.kernels import nodes
from rlmuscle.flesh.kernels import table as col
from rlmuscle.flesh.memory import ranges
from rlmuscle.flesh.model import Model


@dataclass(frozen=True)
class Frame:
    positions: FloatArray  # (surface vertices, 3), m, in the solver's frame
    skin: FloatArray  # (nodes, 7): the same, and the quaternion that turns each from rest
    volumes: FloatArray  # (tissues,), over their rest volumes
    inverted: IntArray  # (tissues,), tets


class Solver:
    """Holds a model's state on a device. It starts at rest, or from what `state` gave."""

    def __init__(
        self,
        model: Model,
        load: Callable[[Program], Runner],
        *,
        substeps: int,
        cycle: Cycle,
        state: FloatArray | None = None,
    ) -> None:
        self.program, self._kept = assemble(model, cycle, substeps)
        if state is not None:
            self.program.state[self._kept] = state
        self.runner = load(self.program)
        tissues, table, outputs = model.tissues, self.program.table[:, 0], self.program.outputs.start
        self._lattices, parts = np.split(table, [len(tissues)])
        counts = [len(lattice.surface(tissue.shape)) for tissue in tissues]
        self._positions = _vectors(
            self._lattices[:, col.OUTPUT] - outputs, self._lattices[:, col.OUTPUT_SIZE], counts, 3
        )
        in_parts = (
            np.unique(model.skin.nodes.segment, return_counts=True)[1] if model.skin else np.zeros(0, int)
        )
        self._skin = _vectors(
            parts[:, col.OUTPUT] - outputs, parts[:, col.OUTPUT_SIZE], in_parts, nodes.OUTPUT_FIELDS
        )
        lines = self._lattices[:, col.LINES]
        self._volumes = ranges(self._lattices[:, col.HEALTH] - outputs, lines)
        self._inverted = self._volumes + lines.repeat(lines)
        self._owners = np.arange(len(tissues)).repeat(lines)
        self._rest_volumes = np.array([tissue.volumes.sum() for tissue in tissues])

    def state(self) -> FloatArray:
        """All that the next frame depends on."""
        return self.runner.read(self._kept)

    def interior(self) -> FloatArray:
        """(vertices, 3): every vertex of every tissue."""
        counts = self._lattices[:, col.LINES] * (self._lattices[:, col.SEGMENTS] + 1)
        base, size = self._lattices[:, [col.BASE, col.SIZE]].T
        return self.runner.read(_vectors(base + at.PREVIOUS * size, size, counts, 3))

    def step(self, inputs: FloatArray) -> Frame:
        """Advance one frame of `Timeline.inputs`."""
        return self._unpack(self.runner.run(inputs))

    def play(self, inputs: Iterable[FloatArray]) -> Iterator[Frame]:
        """Advance several. A card solves the next meanwhile, so ask for the state only after the last."""
        return map(self._unpack, self.runner.play(inputs))

    def _unpack(self, output: FloatArray) -> Frame:
        return Frame(
            positions=output.take(self._positions),
            skin=output.take(self._skin),
            volumes=np.bincount(self._owners, output[self._volumes]) / self._rest_volumes,
            inverted=np.bincount(self._owners, output[self._inverted]).round().astype(int),
        )


def _vectors(firsts: IntArray, sizes: IntArray, counts: IntArray | list[int], fields: int) -> IntArray:
    """(items, fields): the addresses of some fields of the first items of each patch."""
    return ranges(firsts, counts)[:, None] + np.arange(fields) * sizes.repeat(counts)[:, None]
