"""Puts fitted muscles, bones and skin together in the atlas's A pose."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation
from trimesh import Trimesh

from rlmuscle.anatomy.atlas import Atlas, Cage
from rlmuscle.anatomy.mirror import MIRROR, OPPOSITE, left_muscle
from rlmuscle.anatomy.pose import pose_atlas, spans_armpit
from rlmuscle.anatomy.unfolding import unfolded
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Muscle
from rlmuscle.rig.rotations import unit
from rlmuscle.skeleton import INDEX, SEGMENTS, Skeleton
from tools.atlas.skin import fit_skin
from tools.atlas.weights import muscle_weights

_ABDUCTION, _PRONATION = np.radians(35), np.radians(75)  # from the source's pose


def assemble(right: list[Muscle], bones: Cage, source_skin: Trimesh, skeleton: Skeleton) -> Atlas:
    lift = _turn(("upper_arm", "forearm", "hand"), np.array([0, _ABDUCTION, 0]))
    skinless = Atlas(skeleton, _both_sides(right), bones, skin=bones)
    lifted = pose_atlas(skinless, lift)
    lifted = replace(
        lifted, muscles=_both_sides([_reweighted(muscle, lifted) for muscle in lifted.right_muscles])
    )
    atlas = replace(lifted, skin=fit_skin(source_skin, skinless, lifted))

    elbow, wrist = atlas.skeleton.joints[[INDEX["forearm.R"], INDEX["hand.R"]]]
    atlas = pose_atlas(atlas, _turn(("hand",), _PRONATION * unit(elbow - wrist)))
    opened = [unfolded(muscle, wanted=0.3) for muscle in atlas.right_muscles]
    atlas = replace(atlas, muscles=_both_sides(opened))

    drop = np.array([0, 0, atlas.skin.subdivided()[0][:, 2].min()])
    grounded = replace(atlas.skeleton, joints=atlas.skeleton.joints - drop, tips=atlas.skeleton.tips - drop)
    return replace(atlas.with_points(atlas.points()[0] - drop), skeleton=grounded)


def _reweighted(muscle: Muscle, atlas: Atlas) -> Muscle:
    """Lifting the arm draws the armpit's sheets into new shapes, which need new weights."""
    if not spans_armpit(muscle.origin.segment, muscle.insertion.segment):
        return muscle
    weights = muscle_weights(muscle.control, muscle.origin, muscle.insertion, atlas.skeleton, atlas.bones)
    return replace(muscle, weights=weights)


def _both_sides(right: list[Muscle]) -> tuple[Muscle, ...]:
    return tuple(muscle for one in right for muscle in (left_muscle(one), one))


def _turn(names: tuple[str, ...], rotation_vector: FloatArray) -> FloatArray:
    """Rotations (segments, 3, 3) that turn some right segments, and the left ones in mirror image."""
    rotation = np.tile(np.eye(3), (len(SEGMENTS), 1, 1))
    right = [INDEX[f"{name}.R"] for name in names]
    rotation[right] = Rotation.from_rotvec(rotation_vector).as_matrix()
    rotation[OPPOSITE[right]] = rotation[right] * np.outer(MIRROR, MIRROR)
    return rotation
