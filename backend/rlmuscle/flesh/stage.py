"""From activations to moving muscles and skin."""

import time
from collections.abc import Iterator

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body
from rlmuscle.compute import Device
from rlmuscle.flesh.cycle import Cycle
from rlmuscle.flesh.driving import drive_muscles
from rlmuscle.flesh.meshing import cell_counts, mesh_muscle, muscle_surface
from rlmuscle.flesh.posing import Timeline, quaternions
from rlmuscle.flesh.skin import SkinBinding
from rlmuscle.flesh.solver import Solver
from rlmuscle.flesh.tendons import Tendons
from rlmuscle.look import Look, Skinning
from rlmuscle.loops import between_repeats
from rlmuscle.results import Activations, Chunk, TetMesh
from rlmuscle.skeleton import Motion

SUBSTEP_RATE = 240.0  # a second, whatever the frame rate
PRE_ROLL = 0.5  # s in the first pose, for the tissue to settle
CHUNK_FRAMES = 16


class Deformation:
    """The flesh of one body through one motion. Nothing is solved until `chunks` is read."""

    def __init__(
        self,
        body: Body,
        motion: Motion,
        activations: Activations,
        *,
        tets: int,
        device: Device,
        cycle: Cycle | None = None,
        gravity: float = 1.0,
        look: Look | None = None,
        skinning: Skinning | None = None,
        interior: bool = False,
    ) -> None:
        """`tets` is the least number to mesh with, and `gravity` is over the Earth's."""
        cells = cell_counts(body.muscles, tets)
        self.tissues = list(map(mesh_muscle, body.muscles, cells, activations.tendon_slack))
        self.tets = int(6 * cells.prod(1).sum())
        self._muscles = muscle_surface(body.muscles, self.tissues)
        self._tendons = Tendons(body, self.tissues, self._muscles)
        self.surface = self._tendons.surface
        self.substeps = max(1, round(SUBSTEP_RATE / motion.fps))
        drive = drive_muscles(body, self.tissues, motion, activations)
        repeated, shown = between_repeats(motion)
        self._lead = shown.start or 0  # frames of a cycle that play before its first
        if self._lead:
            played = np.arange(repeated.frames) % self._lead
            played[shown] = np.arange(motion.frames)  # a load may end otherwise than it began
            drive = drive.at(played)
        self._timeline = Timeline(body.figure.skeleton, repeated, drive, len(cells), self.substeps, gravity)
        self._interior = interior
        self._values = activations.values
        self._body, self._motion, self._device, self._cycle = body, motion, device, cycle or Cycle()

    @property
    def tet_mesh(self) -> TetMesh:
        firsts = np.cumsum([0, *(len(tissue.vertices) for tissue in self.tissues)])
        return TetMesh(
            np.vstack([tissue.vertices for tissue in self.tissues]),
            np.vstack([tissue.tets + first for tissue, first in zip(self.tissues, firsts, strict=False)]),
            np.repeat(np.arange(len(self.tissues)), [len(tissue.volumes) for tissue in self.tissues]),
        )

    def inputs(self, first: int, count: int) -> FloatArray:
        """(count, size): the solver's input for some frames of the motion."""
        return self._timeline.inputs(self._lead + first, count)

    def settled_solver(self) -> Solver:
        """A new solver, with the tissue come to rest in the first pose, or once through a cycle."""
        solver = Solver(self.tissues, self._device.load, substeps=self.substeps, cycle=self._cycle)
        for inputs in self._timeline.pre_roll(max(2, round(PRE_ROLL * self._motion.fps))):
            solver.step(inputs)
        for frame in range(-self._lead, 0):
            solver.step(self.inputs(frame, 1)[0])
        return solver

    def chunks(self, after: Chunk | None = None) -> Iterator[Chunk]:
        """The whole motion, or what follows a chunk of it."""
        skin = SkinBinding(self._body, self._muscles)
        if after is None:
            solver = self.settled_solver()
        else:
            solver = Solver(
                self.tissues, self._device.load, substeps=self.substeps, cycle=self._cycle, state=after.state
            )
        turns = quaternions(self._motion, self._body.figure.skeleton)
        for first in range(after.first + len(after.skin) if after else 0, self._motion.frames, CHUNK_FRAMES):
            origins = self._motion.position[first : first + CHUNK_FRAMES, 0]
            started = time.perf_counter()
            frames, interiors = [], []
            for inputs in self.inputs(first, len(origins)):
                frames.append(solver.step(inputs))
                interiors += [solver.interior()] if self._interior else []
            seconds = time.perf_counter() - started
            shifts = (frame.shifts for frame in frames)
            posed = np.stack([frame.positions for frame in frames]) + origins[:, None].astype(np.float32)
            yield Chunk(
                first=first,
                skin=np.stack(list(map(skin.follow, shifts, self._values[first:], turns[first:]))),
                muscles=self._tendons.attach(posed, self._motion, first),
                volume_error_max=float(np.max([np.abs(frame.volumes - 1) for frame in frames])),
                inverted_tets_max=int(max(frame.inverted.sum() for frame in frames)),
                solve_seconds=seconds,
                state=solver.runner.read().copy(),
                interior=np.stack(interiors) + origins[:, None].astype(np.float32) if interiors else None,
            )
