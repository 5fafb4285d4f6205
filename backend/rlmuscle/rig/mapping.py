"""Maps a character's own bones to the canonical skeleton, and reads its animation through that map."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.character import Animation, Armature, Character
from rlmuscle.errors import InputError
from rlmuscle.rig.corrections import corrected_humanoid
from rlmuscle.rig.hands import find_digits
from rlmuscle.rig.humanoid import Humanoid, find_humanoid
from rlmuscle.rig.props import bare_weights
from rlmuscle.rig.rest_pose import Surface, measure_skeleton
from rlmuscle.rig.rotations import TINY, apply, dot, nearest_rotation, norm
from rlmuscle.rig.tree import BoneTree, lineage, skin_tree, vertex_areas
from rlmuscle.skeleton import INDEX, PARENTS, SEGMENTS, SIDES, Figure, Motion, sided

# These turn with the bone that their children hang from. Others turn with their first bone.
_CARRIED_BY_LAST = ("thorax", "upper_arm", "thigh")
_CARRIED_BY_MIDDLE = ("lumbar", "neck")


@dataclass(frozen=True)
class Rig:
    """A character on the canonical skeleton."""

    figure: Figure
    bones: IntArray  # (segments,), the bone that carries each; its parent's where the rig lacks the segment
    chains: tuple[tuple[int, ...], ...]  # the bones along each segment from its joint; none where it lacks
    bone_segments: IntArray  # (bones,), the segment that each bone belongs to
    leaders: IntArray  # (bones,), the bone on a chain that each bone moves with; on a chain, itself
    names: tuple[str, ...]  # of the armature's bones
    digits: tuple[tuple[tuple[int, ...], ...], ...]  # by side, as `find_digits` gives them

    @property
    def mapping(self) -> dict[str, str]:
        """The name of the bone at each segment's joint, or "" for none. `map_rig` takes this back."""
        return {
            name: self.names[chain[0]] if chain else ""
            for name, chain in zip(self.figure.skeleton.names, self.chains, strict=True)
            if name in INDEX
        }


def map_rig(character: Character, mapping: Mapping[str, str] | None = None) -> Rig:
    """Find the canonical skeleton in any humanoid armature, or raise an InputError.

    `mapping` overrules the search for some or all segments; see `Rig.mapping`.
    """
    skin = character.skin
    areas = vertex_areas(skin)
    tree = skin_tree(character, areas)
    humanoid = corrected_humanoid(tree, mapping) if mapping else find_humanoid(tree)
    chains = tuple(tuple(humanoid.chains[name]) for name in SEGMENTS)
    segments = np.full(len(tree.names), -1)
    for segment, chain in enumerate(chains):
        segments[list(chain)] = segment
    chained = np.flatnonzero(segments >= 0)
    leaders = _leaders(character.armature, tree, humanoid, chained)
    segments = segments[leaders]

    cells = np.arange(len(skin.vertices))[:, None] * len(SEGMENTS) + segments[skin.bones]
    sums = np.bincount(cells.ravel(), skin.weights.ravel(), len(cells) * len(SEGMENTS))
    axes = np.linspace(tree.heads[0, chained], tree.ends[0, chained], 5).reshape(-1, 3)
    weights = bare_weights(skin, sums.reshape(-1, len(SEGMENTS)).astype(float), areas, axes)
    carried = skin.weights.any(axis=1) & ~weights.any(axis=1)
    triangles = skin.triangles[~carried[skin.triangles].any(axis=1)]
    skeleton = measure_skeleton(tree, humanoid, Surface(skin.vertices, weights * areas[:, None]))
    figure = Figure(skeleton, skin.vertices, triangles, weights)
    digits = tuple(find_digits(tree, humanoid.chains[sided("hand", side)][0]) for side in SIDES)
    return Rig(figure, carriers(humanoid), chains, segments, leaders, tree.names, digits)


def carriers(humanoid: Humanoid) -> IntArray:
    """(segments,): the bone that each segment turns with."""
    bones: list[int] = []
    for name, parent in zip(SEGMENTS, PARENTS, strict=True):
        chain = humanoid.chains[name]
        if not chain:
            bones.append(bones[parent])
        elif name.startswith(_CARRIED_BY_LAST):
            bones.append(chain[-1])
        else:
            bones.append(chain[(len(chain) - 1) // 2 if name in _CARRIED_BY_MIDDLE else 0])
    return np.array(bones)


def _leaders(armature: Armature, tree: BoneTree, humanoid: Humanoid, chained: IntArray) -> IntArray:
    """Skinned bones follow the chain that they hang from. Controls follow the chain that they lie on."""
    starts = tree.heads[0, chained]
    spans = tree.ends[0, chained] - starts
    distance: FloatArray = np.zeros((len(tree.names), len(chained)))
    for points in (armature.heads, (armature.heads + armature.tails) / 2):
        offsets = points[:, None] - starts
        along = np.clip(dot(offsets, spans) / np.maximum(dot(spans, spans), TINY), 0.0, 1.0)
        distance += norm(offsets - along[..., None] * spans)
    leaders = chained[distance.argmin(axis=1)]
    on_chain = set(chained.tolist())
    for bone in range(len(leaders)):
        above = [other for other in lineage(humanoid.parents, bone) if other in on_chain]
        if above and (tree.bulk[bone] > 0 or above[0] in lineage(armature.parents, bone)):
            leaders[bone] = above[0]
    pelvis = humanoid.chains["pelvis"][0]
    leaders[[bone for bone in lineage(armature.parents, pelvis) if bone not in on_chain]] = pelvis
    return leaders


def sample_motion(rig: Rig, animation: Animation) -> Motion:
    """The motion of the canonical skeleton under an armature's poses."""
    if len(animation.transforms) == 0:
        raise InputError("The animation has no frames. Choose a frame range with at least one.")
    joint_bones = [chain[0] if chain else bone for chain, bone in zip(rig.chains, rig.bones, strict=True)]
    if "thorax" in rig.figure.skeleton.names:  # the ribcage is rigid
        thorax = rig.figure.skeleton.names.index("thorax")
        joint_bones[thorax] = rig.bones[thorax]
    check_poses(rig, animation, [*joint_bones, *rig.bones])
    moved = animation.transforms[:, joint_bones].astype(float)
    position = apply(moved[..., :3, :3], rig.figure.skeleton.joints) + moved[..., :3, 3]
    rotation = nearest_rotation(animation.transforms[:, rig.bones, :3, :3].astype(float))
    return Motion(animation.fps, position, rotation)


def check_poses(rig: Rig, animation: Animation, bones: list[int]) -> None:
    """Refuse an animation in which one of these bones has no pose."""
    broken = np.argwhere(~np.isfinite(animation.transforms).all(axis=(2, 3)))
    broken = broken[np.isin(broken[:, 1], bones)]
    if len(broken):
        frame, bone = broken[0]
        raise InputError(
            f"Bone '{rig.names[bone]}' has a pose that is not a number at frame {frame + 1} of the "
            f"{len(animation.transforms)} sampled. Check its keys, drivers and constraints there."
        )
