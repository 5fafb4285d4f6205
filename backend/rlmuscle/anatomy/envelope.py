"""A character's skin as something to aim rays at and to stay inside. It may be open or in many pieces."""

import igl
import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.errors import InputError
from rlmuscle.rig.rotations import unit
from rlmuscle.skeleton import Figure


class Envelope:
    def __init__(self, figure: Figure) -> None:
        skinned = figure.weights.sum(1)[figure.triangles].min(1, initial=1) > 0
        if not skinned.any():
            raise InputError(
                "No faces of the character follow its bones. Skin the body mesh to the armature."
            )
        self._vertices = np.ascontiguousarray(figure.vertices, np.float64)
        self._triangles = np.ascontiguousarray(figure.triangles[skinned], np.int64)
        self._weights = figure.weights[self._triangles].mean(1)
        self._tree = igl.AABB()
        self._tree.init(self._vertices, self._triangles)
        self._winding = igl.FastWindingNumberBVH()
        self._winding.init(self._vertices, self._triangles)

    def first_hits(self, origins: FloatArray, directions: FloatArray) -> tuple[FloatArray, FloatArray]:
        """How far each ray goes (m, NaN for a miss), and the skin's weights (rays, segments) there."""
        face, distance, _ = self._tree.intersect_ray_first(
            self._vertices, self._triangles, origins, directions
        )
        return np.where(face >= 0, distance, np.nan), self._weights[face]

    def depth(self, points: FloatArray, within: float = np.inf) -> tuple[FloatArray, FloatArray]:
        """How deep points lie (m, negative outside), and the directions (points, 3) that lead deeper.

        Points not `within` a distance of the skin are taken to be inside, which saves time.
        """
        points = np.ascontiguousarray(points, np.float64)
        squared, _, nearest = self._tree.squared_distance(self._vertices, self._triangles, points)
        sign, near = np.ones(len(points)), np.flatnonzero(squared < within**2)
        if len(near):
            sign[near[np.abs(self._winding.winding_number(points[near])) <= 0.5]] = -1
        return sign * np.sqrt(squared), sign[:, None] * unit(points - nearest)
