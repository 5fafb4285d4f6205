"""What `rlmuscle.simulate` returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from rlmuscle.arrays import IntArray
from rlmuscle.body import Body, Bones
from rlmuscle.carrying import BoneMotion, carried_weights, strongest
from rlmuscle.compute import Device
from rlmuscle.control import Effort
from rlmuscle.flesh import Deformation
from rlmuscle.results import Chunk, MuscleSurface, TetMesh
from rlmuscle.rig import Rig
from rlmuscle.settings import ESTIMATED
from rlmuscle.skeleton import Motion
from rlmuscle.stages import Stages


@dataclass
class Result:
    """`body`, `motion` and `deformation` have the real size, and all else the scene's."""

    rig: Rig
    carriers: IntArray  # the armature's bone for each column of the weights of `surface` and `bones`
    body: Body
    motion: Motion
    activations: Effort
    deformation: Deformation
    device: Device
    scale: float  # the real size over the scene's
    _stages: Stages
    _solve: Callable[[], Iterator[Chunk]]
    _solve_seconds: float = 0.0
    _volume_error: float = 0.0
    _inverted_tets: int = 0

    @property
    def surface(self) -> MuscleSurface:
        surface = self.deformation.surface
        weights = strongest(carried_weights(surface.weights, self.body.figure.skeleton, len(self.carriers)))
        return replace(surface, vertices=surface.vertices / self.scale, weights=weights)

    @property
    def bones(self) -> Bones:
        bones = self.body.bones
        weights = carried_weights(bones.weights, self.body.figure.skeleton, len(self.carriers))
        return Bones(bones.vertices / self.scale, bones.triangles, weights)

    @property
    def tet_mesh(self) -> TetMesh:
        mesh = self.deformation.tet_mesh
        return replace(mesh, vertices=mesh.vertices / self.scale)

    def bone_motion(self) -> BoneMotion | None:
        """How scapulae, kneecaps and the like move beyond their carriers, if the body has any."""
        if not self.body.bones.weights[:, len(self.carriers) :].any():
            return None
        return BoneMotion(self.body, self.motion, len(self.carriers), self.scale)

    def chunks(self) -> Iterator[Chunk]:
        """Solve the flesh, some frames at a time."""
        frames, done, chunks = self.motion.frames, 0, self._solve()
        self._solve_seconds = 0.0
        while done < frames:
            with self._stages.run("flesh", done / frames):
                chunk = next(chunks)
            done += len(chunk.skin)
            self._solve_seconds += chunk.solve_seconds
            self._volume_error = max(self._volume_error, chunk.volume_error_max)
            self._inverted_tets = max(self._inverted_tets, chunk.inverted_tets_max)
            yield chunk if self.scale == 1 else self._resized(chunk)

    def _resized(self, chunk: Chunk) -> Chunk:
        interior = None if chunk.interior is None else chunk.interior / self.scale
        return replace(
            chunk, skin=chunk.skin / self.scale, muscles=chunk.muscles / self.scale, interior=interior
        )

    def report(self) -> dict[str, Any]:
        """Sizes, times and errors. The flesh's figures cover the chunks that have been read."""
        frames = len(self.activations.values)
        return {
            "muscles": len(self.body.muscles),
            "tets": self.deformation.tets,
            "substeps": self.deformation.substeps,
            "frames": frames,
            "device": self.device.kind,
            "seconds": dict(self._stages.seconds),
            "reused": self._stages.reused,
            "solve_ms_per_frame": 1000 * self._solve_seconds / frames,
            "tracking_error_deg": self.activations.tracking_error_deg,
            "reserve_share": self.activations.reserve_share,
            "pelvis_residual": self.activations.pelvis_residual,
            "volume_error_max": self._volume_error,
            "inverted_tets_max": self._inverted_tets,
            **{name: getattr(self.body, name) for name in ESTIMATED},
            "mapping": self.rig.mapping,
            "warnings": [*self.device.warnings, *self.activations.warnings, *self._stages.warnings],
        }
