"""The XPBD multigrid solver: tissues in, their surfaces out, a frame at a time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.compute.program import Program, Runner
from rlmuscle.flesh import lattice
from rlmuscle.flesh.assembly import assemble
from rlmuscle.flesh.cycle import Cycle
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.tissue import Contacts, Tissue


@dataclass(frozen=True)
class Frame:
    positions: FloatArray  # (surface vertices, 3), m, in the solver's frame
    shifts: FloatArray  # (surface vertices, 3), m, from where the skeleton alone would put them, at rest
    volumes: FloatArray  # (tissues,), over their rest volumes
    inverted: IntArray  # (tissues,), tets


class Solver:
    """Holds the tissues' state on a device. It starts at rest."""

    def __init__(
        self,
        tissues: Sequence[Tissue],
        load: Callable[[Program], Runner],
        *,
        substeps: int,
        cycle: Cycle,
        contacts: Mapping[int, Contacts] | None = None,
        state: FloatArray | None = None,
    ) -> None:
        """`load` puts a program on the device; `contacts` are keyed by the tissue whose vertices touch."""
        self.program = assemble(tissues, contacts or {}, cycle, substeps)
        self.runner = load(self.program if state is None else replace(self.program, state=state))
        finest, outputs = self.program.table[:, 0], self.program.outputs.start
        surface = _ranges(
            finest[:, at.OUTPUT] - outputs, [len(lattice.surface(one.shape)) for one in tissues]
        )
        fields = surface[:, None] + np.arange(at.OUTPUT_FIELDS) * finest[0, at.OUTPUT_SIZE]
        self._positions, self._shifts = (np.ascontiguousarray(part) for part in np.hsplit(fields, 2))
        lines = finest[:, at.LINES]
        self._volumes = _ranges(finest[:, at.HEALTH] - outputs, lines)
        self._inverted = self._volumes + lines.repeat(lines)
        self._owners = np.arange(len(tissues)).repeat(lines)
        self._rest_volumes = np.array([tissue.volumes.sum() for tissue in tissues])

    def interior(self) -> FloatArray:
        """(vertices, 3): every vertex of every tissue."""
        state, finest = self.runner.read(), self.program.table[:, 0]
        counts = finest[:, at.LINES] * (finest[:, at.SEGMENTS] + 1)
        first, size = _ranges(finest[:, at.BASE], counts), finest[:, at.SIZE].repeat(counts)
        return state[first[:, None] + (at.PREVIOUS + np.arange(3)) * size[:, None]]

    def step(self, inputs: FloatArray) -> Frame:
        """Advance one frame of `Timeline.inputs`."""
        output = self.runner.run(inputs)
        return Frame(
            positions=output.take(self._positions),
            shifts=output.take(self._shifts),
            volumes=np.bincount(self._owners, output[self._volumes]) / self._rest_volumes,
            inverted=np.bincount(self._owners, output[self._inverted]).round().astype(int),
        )


def _ranges(starts: IntArray, counts: Iterable[int]) -> IntArray:
    return np.concatenate([start + np.arange(count) for start, count in zip(starts, counts, strict=True)])
