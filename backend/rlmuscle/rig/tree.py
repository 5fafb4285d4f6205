"""Bones as a tree with skin on it: what the search for a humanoid reads, from an armature or a clip."""

from dataclasses import dataclass

import numpy as np

from rlmuscle.arrays import BoolArray, FloatArray, IntArray
from rlmuscle.character import Armature, Character, Skin
from rlmuscle.errors import InputError
from rlmuscle.rig.rotations import TINY, norm

FAINT_WEIGHT = 0.05  # automatic weighting leaves such traces far from a bone
STRAY = 3.0  # skin that lies more of its own widths from its bone was weighted by mistake
LEAST_LIMB = 0.03  # of the skin; a leg or a spine carries more, and a breast bone less
TWIN_TOLERANCE = 1e-3  # of the body's size


@dataclass(frozen=True)
class BoneTree:
    """Bones in one or more poses, in any unit of length."""

    names: tuple[str, ...]
    parents: IntArray  # (bones,), -1 for a root
    heads: FloatArray  # (poses, bones, 3)
    ends: FloatArray  # (poses, bones, 3), where the flesh of each bone ends
    bulk: FloatArray  # (bones,), each bone's share of the body; sums to 1


def lineage(parents: IntArray, bone: int) -> list[int]:
    """A bone and its ancestors, the root last."""
    line = []
    while bone >= 0:
        line.append(bone)
        bone = int(parents[bone])
    return line


def descent(parents: IntArray) -> BoolArray:
    """(bones, bones): whether the second bone is the first or lies under it."""
    under = np.zeros((len(parents), len(parents)), dtype=bool)
    bones = above = np.arange(len(parents))
    while len(bones):
        under[above, bones] = True
        bones, above = bones[parents[above] >= 0], parents[above][parents[above] >= 0]
    return under


def rerooted(parents: IntArray, root: int) -> IntArray:
    """The same links, hanging from another bone."""
    line = lineage(parents, root)
    turned = parents.copy()
    turned[line] = [-1, *line[:-1]]
    return turned


def vertex_areas(skin: Skin) -> FloatArray:
    """(vertices,), m²; zero where a vertex is hidden."""
    a, b, c = skin.vertices[skin.triangles.T]
    thirds = np.repeat(norm(np.cross(b - a, c - a)) / 6.0, 3)
    return np.bincount(skin.triangles.ravel(), thirds, len(skin.vertices)).astype(float)


def skin_tree(character: Character, areas: FloatArray) -> BoneTree:
    """The armature with its skin, relinked so that each skinned bone hangs from the body part above it."""
    armature, skin = character.armature, character.skin
    if not (np.isfinite(armature.heads).all() and np.isfinite(areas).all()):
        raise InputError("The rest pose has coordinates that are not numbers. Repair the mesh or the bones.")
    shares = np.where(skin.weights > FAINT_WEIGHT, skin.weights, 0.0) * areas[:, None]
    if not shares.any():
        raise InputError("No bone moves any visible skin. Give the mesh vertex groups for the bones.")
    area = _by_bone(character, shares)
    moments = np.stack([_by_bone(character, shares * axis[:, None]) for axis in skin.vertices.T], axis=-1)
    centres = moments / np.maximum(area, TINY)[:, None]
    skinned = norm(centres - armature.heads) < STRAY * np.sqrt(area)
    if not skinned.any():
        raise InputError("The skin lies far from its bones. Move the mesh onto the armature's rest pose.")
    shares *= skinned[skin.bones]
    bulk = area * skinned / area[skinned].sum()
    centres = np.where(skinned[:, None], centres, armature.heads)
    size = 2.0 * float(norm(skin.vertices[shares.any(axis=1)] - bulk @ centres).max())
    parents = _link_twins(armature, skinned, TWIN_TOLERANCE * size)
    parents = _link_orphans(character, parents, shares, norm(armature.heads - bulk @ centres), size)
    return BoneTree(armature.names, parents, armature.heads[None], 2 * centres[None] - armature.heads, bulk)


def _by_bone(character: Character, values: FloatArray) -> FloatArray:
    """(bones,): the sums of values (vertices, influences)."""
    bones = character.skin.bones.ravel()
    return np.bincount(bones, values.ravel(), len(character.armature.names)).astype(float)


def _link_twins(armature: Armature, skinned: BoolArray, tolerance: float) -> IntArray:
    """Control rigs hang a limb from a bare copy of a skinned bone. Hang it from that skinned bone."""
    parents = armature.parents.copy()
    ends = np.hstack([armature.heads, armature.tails])
    candidates = np.flatnonzero(skinned)
    twins = np.abs(ends[:, None] - ends[candidates]).max(axis=-1) < tolerance
    for bone in candidates:
        for above in lineage(armature.parents, armature.parents[bone]):
            if skinned[above]:
                break
            free = [twin for twin in candidates[twins[above]] if bone not in lineage(parents, twin)]
            if free:
                parents[bone] = free[0]
                break
    return parents


def _link_orphans(
    character: Character, parents: IntArray, shares: FloatArray, remoteness: FloatArray, size: float
) -> IntArray:
    """Hang each skinned bone that only controls carry from the bone that owns the skin around its head."""
    heads, skin = character.armature.heads, character.skin
    parents = parents.copy()
    area = _by_bone(character, shares)
    skinned = area > 0
    under = descent(parents)
    orphans = np.flatnonzero(skinned & (under[skinned].sum(axis=0) == 1))
    for bone in orphans[np.argsort(-remoteness[orphans])]:
        parent = parents[bone]
        central = (
            parent >= 0 and remoteness[parent] < 0.2 * size and norm(heads[parent] - heads[bone]) < 0.1 * size
        )
        if central and area[under[bone]].sum() > LEAST_LIMB * area.sum():
            continue  # its parent is a pelvis without skin
        nearness = (norm(skin.vertices - heads[bone]) / size + 0.02) ** -6
        votes = area**2 * _by_bone(character, shares * nearness[:, None])  # small parts hang from large ones
        votes[norm(character.armature.tails - heads[bone]) < TWIN_TOLERANCE * size] *= 1e6  # it leads here
        votes[under[bone]] = 0
        if votes.any():
            parents[bone] = votes.argmax()
            under[lineage(parents, parents[bone])] |= under[bone]
    return parents
