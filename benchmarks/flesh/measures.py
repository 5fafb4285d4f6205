"""A solved shot, and what can be measured on it from the outside."""

from dataclasses import dataclass, replace
from typing import Any

import igl
import numpy as np
from scipy.spatial.transform import Rotation

from rlmuscle.anatomy import articulate
from rlmuscle.anatomy.overlap import depth_in_others
from rlmuscle.anatomy.skinning import posed_joints
from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Body
from rlmuscle.compute.devices import CPU
from rlmuscle.flesh import Deformation, lattice
from rlmuscle.flesh.posing import linear_skinning, stacked_poses
from rlmuscle.look import Skinning
from rlmuscle.results import Activations, Chunk
from rlmuscle.settings import QUALITY_TETS
from rlmuscle.skeleton import INDEX, PARENTS, Motion

FPS = 24.0


@dataclass(frozen=True)
class Shot:
    """Muscles are their solved surfaces, without the drawn tendons."""

    body: Body
    motion: Motion
    skinning: Skinning | None
    deformation: Deformation
    chunks: list[Chunk]
    corrections: FloatArray  # (frames, skin vertices, 3), m
    muscles: FloatArray  # (frames, vertices, 3), m

    @classmethod
    def of(
        cls, body: Body, motion: Motion, activations: Activations, quality: str = "standard", **options: Any
    ) -> "Shot":
        body, motion = articulate(body, motion)
        deformation = Deformation(
            body, motion, activations, tets=QUALITY_TETS[quality], device=CPU, **options
        )
        chunks = [replace(chunk, state=None) for chunk in deformation.chunks()]
        solved = len(deformation.muscles.vertices)
        skin, muscles = (
            np.vstack([one.skin for one in chunks]),
            np.vstack([one.muscles[:, :solved] for one in chunks]),
        )
        return cls(body, motion, options.get("skinning"), deformation, chunks, skin, muscles)

    def skin(self, frame: int, corrected: bool = True) -> FloatArray:
        """As the rig poses it."""
        figure = self.body.figure
        vertices = figure.vertices + corrected * self.corrections[frame]
        if self.skinning is None:
            return self._posed(vertices, figure.weights, frame)
        transforms = self.skinning.transforms[frame, self.skinning.bones, :3]
        blend = np.einsum("vb,vbij->vij", self.skinning.weights, transforms)
        return np.asarray(np.einsum("vij,vj->vi", blend[..., :3], vertices) + blend[..., 3])

    def outside(self, frame: int) -> float:
        """The share of the muscles' area that is outside the skin."""
        points = self.muscles[frame].astype(float)
        winding = igl.fast_winding_number(
            self.skin(frame), self.body.figure.triangles.astype(np.int64), points
        )
        areas = np.linalg.norm(lattice.vertex_areas(points, self.deformation.muscles.quads), axis=1)
        return float(np.average(winding < 0.5, weights=areas))

    def depths(self, frame: int) -> FloatArray:
        """(vertices,), m: how far each is inside a bone or another muscle."""
        surface, bones = self.deformation.muscles, self.body.bones
        vertices = np.vstack([self.muscles[frame], self._posed(bones.vertices, bones.weights, frame)])
        triangles = np.vstack([lattice.triangles(surface.quads), len(surface.vertices) + bones.triangles])
        groups = np.append(surface.muscle, np.full(len(bones.vertices), len(surface.names)))
        return depth_in_others(vertices, triangles, groups)[: len(surface.vertices)]

    def _posed(self, points: FloatArray, weights: FloatArray, frame: int) -> FloatArray:
        skinning = linear_skinning(points, weights, self.body.figure.skeleton.joints)
        return np.asarray(skinning @ stacked_poses(self.motion, slice(frame, frame + 1))[0])


def driven(body: Body, frames: int, values: FloatArray | float) -> Activations:
    """Activations that broadcast to (frames, muscles), in muscles whose lines keep their length."""
    each = np.ones(len(body.muscles))
    held = np.ones((frames, 1)) * each * values
    return Activations(held, 0 * held, 0 * held, each, 0.1 * each, 0.1 * each)


def bent(body: Body, frames: int, hinges: dict[str, float]) -> Motion:
    """The rest pose held, but for some hinges, in degrees from straight."""
    skeleton = body.figure.skeleton
    rotation = np.tile(np.eye(3), (len(PARENTS), 1, 1))
    for name, segment in INDEX.items():
        rotation[segment] = rotation[PARENTS[segment]]
        if name in hinges:
            hinge = Rotation.from_euler("x", hinges[name], degrees=True).as_matrix()
            rotation[segment] = (
                skeleton.orientation[PARENTS[segment]] @ hinge @ skeleton.orientation[segment].T
            )
    position = posed_joints(skeleton.joints, rotation)
    return Motion(FPS, position[None].repeat(frames, 0), rotation[None].repeat(frames, 0))


def limb_volume(shot: Shot, frame: int, limb: str, corrected: bool = True) -> float:
    """Within the skin that a segment carries most, over the same at rest."""
    figure = shot.body.figure
    triangles = figure.triangles[figure.weights[figure.triangles].sum(1).argmax(1) == INDEX[limb]]
    return _capped_volume(shot.skin(frame, corrected), triangles) / _capped_volume(figure.vertices, triangles)


def _capped_volume(vertices: FloatArray, triangles: IntArray) -> float:
    """m³ within a tube of triangles, each of whose open ends is closed by a fan about its middle."""
    volume, origin = 0.0, vertices[triangles].mean((0, 1))
    for loop in igl.boundary_loop_all(triangles.astype(np.int64)):
        rim = vertices[loop] - origin
        volume -= np.cross(rim, np.roll(rim, -1, 0)).sum(0) @ rim.mean(0) / 6
    return float(volume + np.linalg.det(vertices[triangles] - origin).sum() / 6)


def p99_mm(vectors: FloatArray) -> float:
    """The 99th percentile of the lengths of vectors (..., 3) in metres."""
    return 1000 * float(np.percentile(np.linalg.norm(vectors, axis=-1), 99))
