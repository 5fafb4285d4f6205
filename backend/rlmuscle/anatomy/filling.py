"""Thickens the muscles that lie under the skin until they reach it, or its fat."""

from dataclasses import replace

import igl
import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from rlmuscle.anatomy.atlas import Atlas, rooted
from rlmuscle.anatomy.envelope import Envelope
from rlmuscle.anatomy.quality import lattice_points, lattice_surface
from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.rig.rotations import unit

_MOST = 0.8  # of a muscle's own thickness
_CELLS = (10, 4, 1)  # of the surfaces that hide one muscle behind another


def fill_out(atlas: Atlas, envelope: Envelope, depth: FloatArray) -> Atlas:
    """Raises outer faces to `depth` (m, at each vertex of the atlas's skin) below the character's skin.

    A warp alone would carry the bones out too, where a fuller body has thicker muscles on the same bones.
    """
    outer = [muscle.control[:, :, -1] for muscle in atlas.muscles]
    normals = [unit(_blurred(np.cross(*np.gradient(face, axis=(0, 1))))) for face in outer]
    origins, directions = (np.vstack([face.reshape(-1, 3) for face in faces]) for faces in (outer, normals))
    owner = np.repeat(np.arange(len(outer)), [face.size // 3 for face in outer])
    to_skin = envelope.first_hits(origins, directions)[0]
    exposed = np.flatnonzero(to_skin < _to_other_muscle(atlas, origins, directions, owner))
    room = np.zeros(len(origins))
    room[exposed] = (
        envelope.depth(origins[exposed])[0] - depth[KDTree(atlas.skin.vertices).query(origins[exposed])[1]]
    )

    muscles = []
    for index, (muscle, normal) in enumerate(zip(atlas.muscles, normals, strict=True)):
        thickness = ((muscle.control[:, :, -1] - muscle.control[:, :, 0]) * normal).sum(-1)
        rise = np.clip(room[owner == index].reshape(thickness.shape), 0, _MOST * np.abs(thickness))
        rise[[0, -1]] = 0  # the ends stay on their bones
        rise[:, [0, -1]] /= 2  # and the back stays round
        rise = np.minimum(_blurred(rise), 1.3 * _blurred(np.minimum(rise, _blurred(rise))))
        layers = np.linspace(0, 1, muscle.control.shape[2])[:, None]
        muscles.append(
            rooted(replace(muscle, control=muscle.control + (rise[..., None] * normal)[:, :, None] * layers))
        )
    return replace(atlas, muscles=tuple(muscles))


def _blurred(face: FloatArray) -> FloatArray:
    return gaussian_filter(face, 0.7, mode="nearest", axes=(0, 1))


def _to_other_muscle(
    atlas: Atlas, origins: FloatArray, directions: FloatArray, owner: IntArray
) -> FloatArray:
    """How far each ray goes before it meets a muscle other than its owner; infinite if it meets none."""
    nets = [
        muscle.control[:, ::-1] if muscle.name.endswith(".L") else muscle.control for muscle in atlas.muscles
    ]
    nodes = np.array(
        [lattice_points(net, _CELLS) for net in nets]
    )  # the two sides' triangles mirror each other
    vertices, surface = nodes.reshape(-1, 3), lattice_surface(_CELLS)
    triangles = (surface + nodes.shape[1] * np.arange(len(nodes))[:, None, None]).reshape(-1, 3)
    tree = igl.AABB()
    tree.init(vertices, triangles)
    travelled, going = np.zeros(len(origins)), np.arange(len(origins))
    while len(going):  # a ray may cross its owner's surface first
        starts = origins[going] + travelled[going, None] * directions[going]
        face, distance, _ = tree.intersect_ray_first(vertices, triangles, starts, directions[going])
        travelled[going] += np.where(face >= 0, distance + 1e-4, np.inf)
        going = going[(face >= 0) & (face // len(surface) == owner[going])]
    return travelled
