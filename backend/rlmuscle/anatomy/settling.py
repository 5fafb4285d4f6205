"""The last step of a fit: muscles that the warps have folded, or pushed into each other, are put right."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from rlmuscle.anatomy.atlas import Atlas, load_atlas
from rlmuscle.anatomy.envelope import Envelope
from rlmuscle.anatomy.lattices import cell_counts
from rlmuscle.anatomy.mirror import MIRROR, left_muscle, reflected
from rlmuscle.anatomy.proportions import size_against_atlas
from rlmuscle.anatomy.separation import Separation
from rlmuscle.anatomy.unfolding import unfolded
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Muscle
from rlmuscle.settings import QUALITY_TETS
from rlmuscle.skeleton import Figure

# Lengths are metres on a body of the atlas's size.
_SKIN_ASYMMETRY, _FLESH_ASYMMETRY = 0.001, 0.004  # within these, the anatomy is made exactly symmetric
_COVER = 0.0015  # the least depth under the skin that a muscle is moved to
_SQUARE = 0.4
_WIDE, _LAYERED = 9, ((20, 7, 3),)  # a sheet so many control points wide can fold when cut in thin layers
_STEPS = (35, 30, 30, 30, 30)  # of each round
_DEEP, _FEW = 0.0005, 0.025  # the last round starts with under this share of the surface so deep

Plane = tuple[FloatArray, FloatArray]  # a point, and the unit normal


def settled(atlas: Atlas, figure: Figure, envelope: Envelope) -> Atlas:
    """The atlas with a gap around the standard lattice of each muscle."""
    skeleton = figure.skeleton
    midplane = (skeleton.joints[0], skeleton.orientation[0, :, 0])
    if not _symmetric(atlas, figure, envelope, midplane):
        return replace(atlas, muscles=tuple(_separated(atlas.muscles, atlas, envelope, None)))
    original, bones = load_atlas().bones.vertices, atlas.bones.vertices
    images = reflected(bones, *midplane)[KDTree(original).query(original * MIRROR)[1]]
    atlas = replace(atlas, bones=replace(atlas.bones, vertices=(bones + images) / 2))
    right = _separated(atlas.right_muscles, atlas, envelope, midplane)
    return replace(
        atlas, muscles=tuple(one for muscle in right for one in (left_muscle(muscle, *midplane), muscle))
    )


def _separated(
    muscles: Sequence[Muscle], atlas: Atlas, envelope: Envelope, midplane: Plane | None
) -> list[Muscle]:
    size = size_against_atlas(atlas.skeleton)
    cells = cell_counts(muscles, QUALITY_TETS["standard"] * len(muscles) // len(atlas.muscles))
    separation = Separation(muscles, cells, atlas.bones.subdivided()[:2], size, _SQUARE)
    surface = separation.lattices.surface
    depth, inward = envelope.depth(separation.nodes[surface], 4 * _COVER * size)
    separation.add_wall(surface, inward, np.minimum(_COVER * size - depth, _COVER * size))
    if midplane:
        separation.keep_behind(*midplane)
    for done, steps in enumerate(_STEPS):
        found = separation.touching()
        separation.improve(separation.untangle(found), steps)
        if done and np.count_nonzero(found.depth > _DEEP * size) < _FEW * len(surface):
            break
    return [
        unfolded(muscle, also=_LAYERED * (muscle.control.shape[1] >= _WIDE)) for muscle in separation.muscles
    ]


def _symmetric(atlas: Atlas, figure: Figure, envelope: Envelope, midplane: Plane) -> bool:
    size = size_against_atlas(atlas.skeleton)
    pairs = zip(atlas.muscles[::2], atlas.muscles[1::2], strict=True)
    flesh = max(np.abs(left_muscle(right, *midplane).control - left.control).max() for left, right in pairs)
    sample = figure.vertices[figure.triangles[:: len(figure.triangles) // 1000 + 1, 0]]
    skin = np.quantile(np.abs(envelope.depth(reflected(sample, *midplane))[0]), 0.98)
    return flesh < _FLESH_ASYMMETRY * size and skin < _SKIN_ASYMMETRY * size
