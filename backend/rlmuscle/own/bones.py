"""A rig's own bones as a skeleton that muscles can pull on. This module needs only NumPy."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.character import Character
from rlmuscle.errors import InputError
from rlmuscle.rig import NotHumanoid, Rig, map_rig
from rlmuscle.rig.rotations import TINY, across, norm, unit
from rlmuscle.rig.tree import descent, lineage, skin_tree, vertex_areas
from rlmuscle.skeleton import Figure, Skeleton

PREFIX = "bone:"  # keeps a bone called "head" from being taken for a humanoid's
SLIGHT = 0.002  # of the skin; a branch with less, such as a finger, moves with the bone that it hangs from
LIMB = 0.02  # of the skin; a branch with more, such as a tail or a wing, is a limb
ON_AXIS = 0.15  # of a segment's length; a bone that lies this near its axis only twists it


class Frame:
    """The skinned bones, as one tree. Importers guess tails, so a bone ends where its child begins."""

    def __init__(self, character: Character) -> None:
        self._character, armature = character, character.armature
        tree = skin_tree(character, vertex_areas(character.skin))
        under = descent(tree.parents)
        self._borne = under @ tree.bulk
        whole = np.flatnonzero(self._borne > self._borne.max() - 1e-9)
        self.root = int(whole[under[:, whole].sum(axis=0).argmax()])
        self.parents = np.where(under[self.root] | (tree.parents >= 0), tree.parents, self.root)
        self.parents[lineage(tree.parents, self.root)] = self.root
        self.parents[self.root] = -1
        self._borne[lineage(tree.parents, self.root)[1:]] = 0.0
        self.limbs = np.flatnonzero(self._borne >= LIMB)
        self.heads, self.tips = armature.heads.astype(float), tree.ends[0].astype(float)
        for bone in np.argsort(self._borne):  # the heaviest child comes last, and stays
            parent = self.parents[bone]
            if parent >= 0 and self._borne[bone] and norm(self.heads[bone] - self.heads[parent]) > 1e-4:
                self.tips[parent] = self.heads[bone]

    def bone(self, name: str, muscle: str) -> int:
        """The bone of that name; for a control that moves no skin, the one that lies where it does."""
        armature = self._character.armature
        if name not in armature.names:
            raise InputError(
                f"The muscle {muscle!r} is attached to {name!r}, and the rig has no such bone. "
                "Choose its origin and its insertion from the rig's bones."
            )
        bone = armature.names.index(name)
        apart = 2 * norm(armature.heads - armature.heads[bone]) + norm(armature.tails - armature.tails[bone])
        return bone if self._borne[bone] else int(np.where(self._borne > 0, apart, np.inf).argmin())

    def creature(self, attached: Iterable[int]) -> Rig:
        """The rig with a segment for each bone that moves much skin or holds a muscle."""
        skin, count = self._character.skin, len(self.heads)
        nowhere = Skeleton(np.empty((0, 3)), np.empty((0, 3)), np.empty((0, 3, 3)), (), ())
        figure = Figure(nowhere, skin.vertices, skin.triangles, np.empty((len(skin.vertices), 0)))
        none = np.full(count, -1)
        bare = Rig(figure, none[:0], (), none, none, self._character.armature.names, ())
        bones = [*np.flatnonzero(self._borne >= SLIGHT), *attached]
        return self._with_segments(bare, {link for bone in bones for link in lineage(self.parents, bone)})

    def extended(self, rig: Rig, attached: Iterable[int]) -> Rig:
        """The rig with segments for the attached bones that lie off its own, as those of a tail or jaw do."""
        skeleton, added = rig.figure.skeleton, set()
        within = {link for chain in rig.chains for bone in chain for link in lineage(self.parents, bone)}
        for bone in attached:
            for link in lineage(self.parents, bone):
                segment = rig.bone_segments[link]
                axis = skeleton.tips[segment] - skeleton.joints[segment]
                ends = np.array([self.heads[link], self._character.armature.tails[link]])
                aside = norm(across(ends - skeleton.joints[segment], unit(axis))).max()
                if link in within or aside < ON_AXIS * norm(axis):
                    break
                added.add(link)
        return self._with_segments(rig, added) if added else rig

    def _with_segments(self, rig: Rig, added: set[int]) -> Rig:
        skin, figure, old = self._character.skin, rig.figure, rig.figure.skeleton
        lines = [lineage(self.parents, bone) for bone in range(len(self.heads))]
        bones = sorted(added, key=lambda bone: (len(lines[bone]), bone))
        segments, leaders = rig.bone_segments.copy(), rig.leaders.copy()
        for bone, line in enumerate(lines):
            if (leader := next((link for link in line if link in added), None)) is not None:
                segments[bone], leaders[bone] = len(old.names) + bones.index(leader), leader
        skeleton = Skeleton(
            np.vstack([old.joints, self.heads[bones]]),
            np.vstack([old.tips, self.tips[bones]]),
            np.concatenate([old.orientation, np.tile(np.eye(3), (len(bones), 1, 1))]),
            (*old.names, *(PREFIX + rig.names[bone] for bone in bones)),
            (
                *old.parents,
                *(-1 if bone == self.root else int(segments[self.parents[bone]]) for bone in bones),
            ),
        )
        weights = widened(figure.weights, len(skeleton.names))
        moved = np.flatnonzero(((segments[skin.bones] >= len(old.names)) & (skin.weights > 0)).any(axis=1))
        weights[moved] = 0
        np.add.at(weights, (moved[:, None], segments[skin.bones[moved]]), skin.weights[moved])
        carried = skin.weights.any(axis=1) & ~weights.any(axis=1)
        return replace(
            rig,
            figure=Figure(skeleton, skin.vertices, skin.triangles[~carried[skin.triangles].any(1)], weights),
            bones=np.append(rig.bones, bones),
            chains=(*rig.chains, *((int(bone),) for bone in bones)),
            bone_segments=segments,
            leaders=leaders,
        )


def widened(weights: FloatArray, segments: int) -> FloatArray:
    """Weights (..., fewer segments), with zeros for the further ones."""
    return np.pad(weights, [(0, 0)] * (weights.ndim - 1) + [(0, segments - weights.shape[-1])])


def route(parents: Sequence[int] | IntArray, origin: int, insertion: int) -> tuple[list[int], list[int]]:
    """The links of a tree from one to another, and for each step the link whose joint it crosses."""
    up, down = (lineage(np.asarray(parents), link) for link in (origin, insertion))
    rising, falling = [link for link in up if link not in down], [link for link in down if link not in up]
    return [*up[: len(rising) + 1], *falling[::-1]], [*rising, *falling[::-1]]


def spaced(line: FloatArray, count: int) -> FloatArray:
    """Evenly spaced points along a polyline (points, 3)."""
    way = np.append(0.0, np.cumsum(norm(np.diff(line, axis=0)) + TINY))
    return np.column_stack([np.interp(np.linspace(0, way[-1], count), way, column) for column in line.T])


def likely_bones(character: Character, meshes: Iterable[FloatArray]) -> Iterator[tuple[str, str]]:
    """An origin and an insertion for each mesh's vertices: those of the body parts nearest its two ends.

    If that is one part, the mesh is taken to cross the joint that it comes nearest.
    """
    frame = Frame(character)
    try:
        rig = frame.extended(map_rig(character), frame.limbs)
    except NotHumanoid:
        rig = frame.creature(())
    skeleton, parents = rig.figure.skeleton, np.array(rig.figure.skeleton.parents)
    points = np.linspace(skeleton.joints, skeleton.tips, 12)[1:-1]
    for vertices in meshes:
        along = vertices @ np.linalg.eigh(np.cov(vertices.T))[1][:, -1]
        ends = vertices[[along.argmin(), along.argmax()]]
        first, last = norm(points - ends[:, None, None]).min(axis=1).argmin(axis=1)
        beside = np.flatnonzero((parents >= 0) & ((parents == first) | (np.arange(len(parents)) == first)))
        if first == last and len(beside):
            last = beside[norm(skeleton.joints[beside] - ends[:, None]).min(axis=0).argmin()]
            first = parents[last]
        origin, insertion = sorted((first, last), key=lambda segment: len(lineage(parents, segment)))
        yield rig.names[rig.bones[origin]], rig.names[rig.bones[insertion]]
