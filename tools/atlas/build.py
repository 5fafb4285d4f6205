"""Fits muscles, bones and skin to their sources, and puts them together in the atlas's A pose."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from tqdm import tqdm
from trimesh import Trimesh

from rlmuscle.anatomy.atlas import Atlas, Cage
from rlmuscle.anatomy.mirror import MIRROR, OPPOSITE, left_muscle
from rlmuscle.anatomy.pose import pose_atlas, spans_armpit
from rlmuscle.anatomy.unfolding import unfolded
from rlmuscle.anatomy.volume import fit_volume
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Muscle
from rlmuscle.rig.rotations import unit
from rlmuscle.skeleton import INDEX, SEGMENTS, Skeleton
from tools.atlas.belly import first_volume, sample_belly
from tools.atlas.bones import fit_bones
from tools.atlas.catalogue import CATALOGUE
from tools.atlas.muscles import core_line, finish_muscles
from tools.atlas.skin import fit_skin
from tools.atlas.sources import load_meshes, measure_skeleton
from tools.atlas.weights import muscle_weights

_ABDUCTION, _PRONATION = np.radians(35), np.radians(75)  # from the source's pose


def fitted(data_dir: Path) -> Atlas:
    meshes = load_meshes(data_dir, "muscles", "trunk_supplement", "connective", "skin")
    hard = load_meshes(data_dir, "bones", "connective")
    skeleton = measure_skeleton(hard)
    bones = fit_bones(hard, skeleton)
    muscles: list[Muscle] = []
    for region, entry in tqdm([(name, one) for name, entries in CATALOGUE.items() for one in entries], "fit"):
        belly = sample_belly(entry, meshes[entry.mesh])
        first = first_volume(entry, belly, core_line(region, entry, skeleton))
        control = fit_volume(first, belly.points, belly.normals, belly.volume, fan=bool(entry.guide))
        muscles += finish_muscles(region, entry, belly, control, meshes, skeleton, bones)
    return _assembled(muscles, bones, meshes["skin"], skeleton)


def _assembled(right: list[Muscle], bones: Cage, source_skin: Trimesh, skeleton: Skeleton) -> Atlas:
    skinless = Atlas(skeleton, both_sides(right), bones, skin=bones)
    lifted = _lifted(skinless, _ABDUCTION)
    lifted = replace(
        lifted, muscles=both_sides([_reweighted(muscle, lifted) for muscle in lifted.right_muscles])
    )
    atlas = replace(lifted, skin=fit_skin(source_skin, skinless, lifted))

    atlas = _pronated(atlas, _PRONATION)
    opened = [unfolded(muscle, wanted=0.3) for muscle in atlas.right_muscles]
    atlas = replace(atlas, muscles=both_sides(opened))

    drop = np.array([0, 0, atlas.skin.subdivided()[0][:, 2].min()])
    grounded = replace(atlas.skeleton, joints=atlas.skeleton.joints - drop, tips=atlas.skeleton.tips - drop)
    return replace(atlas.with_points(atlas.points()[0] - drop), skeleton=grounded)


def in_source_pose(atlas: Atlas) -> Atlas:
    """The atlas with its arms hanging and its palms forward again."""
    return _lifted(_pronated(atlas, -_PRONATION), -_ABDUCTION)


def _lifted(atlas: Atlas, angle: float) -> Atlas:
    return pose_atlas(atlas, _turn(("upper_arm", "forearm", "hand"), np.array([0, angle, 0])))


def _pronated(atlas: Atlas, angle: float) -> Atlas:
    elbow, wrist = atlas.skeleton.joints[[INDEX["forearm.R"], INDEX["hand.R"]]]
    return pose_atlas(atlas, _turn(("hand",), angle * unit(elbow - wrist)))


def _reweighted(muscle: Muscle, atlas: Atlas) -> Muscle:
    """Lifting the arm draws the armpit's sheets into new shapes, which need new weights."""
    if not spans_armpit(muscle.origin.segment, muscle.insertion.segment):
        return muscle
    weights = muscle_weights(muscle.control, muscle.origin, muscle.insertion, atlas.skeleton, atlas.bones)
    return replace(muscle, weights=weights)


def both_sides(right: list[Muscle]) -> tuple[Muscle, ...]:
    return tuple(muscle for one in right for muscle in (left_muscle(one), one))


def _turn(names: tuple[str, ...], rotation_vector: FloatArray) -> FloatArray:
    """Rotations (segments, 3, 3) that turn some right segments, and the left ones in mirror image."""
    rotation = np.tile(np.eye(3), (len(SEGMENTS), 1, 1))
    right = [INDEX[f"{name}.R"] for name in names]
    rotation[right] = Rotation.from_rotvec(rotation_vector).as_matrix()
    rotation[OPPOSITE[right]] = rotation[right] * np.outer(MIRROR, MIRROR)
    return rotation
