"""Finds a humanoid in a tree of bones, from its branching and proportions. Names only tip the balance."""

import re
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.errors import InputError
from rlmuscle.rig.rotations import TINY, across, dot, norm, unit
from rlmuscle.rig.tree import BoneTree, descent, lineage, rerooted
from rlmuscle.skeleton import SIDES, sided

# Heights along the trunk, from 0 at the hip joints to 1 at the shoulder joints.
LUMBAR_HEIGHT = 0.22  # L5-L4
THORAX_HEIGHT = 0.52  # T12-L1
NECK_HEIGHT = 1.12  # C7-T1

MIN_LIMB_BULK = 0.01
MAX_PAIRS = 40
KINK = 0.04  # how much longer than straight the bones within a thigh or a forearm may run
MAX_MISFIT = 40.0  # of one limb: the sum of its squared deviations
NAME_BONUS = 2.0  # in the same unit
ACCESSORY = re.compile(r"wing|hair|tail|skirt|cape|cloak|cloth|coat|dress|weapon|sword|prop|shield", re.I)
LEAF = re.compile(r"leaf|nub|top|end$", re.I)


@dataclass(frozen=True)
class _Proportions:
    """What is usual for a limb. Lengths are shares of the limb's length from its first joint to its tip."""

    lengths: tuple[float, ...]  # midline to first joint, upper part, lower part, extremity
    spreads: tuple[float, ...]  # the standard deviations of their logarithms
    names: tuple[str, ...]  # patterns for the bones at the three joints


ARM = _Proportions(
    (0.24, 0.39, 0.35, 0.26),
    (0.35, 0.15, 0.15, 0.3),
    ("up.*arm|(?<!fore)arm$", "fore|low|elbow", "hand|wrist"),
)
LEG = _Proportions(
    (0.11, 0.40, 0.41, 0.19), (0.6, 0.15, 0.15, 0.35), ("thigh|up.*leg", "shin|calf|knee|low", "foot|ankle")
)


@dataclass(frozen=True)
class Humanoid:
    """Which bones make up each canonical segment."""

    chains: dict[str, list[int]]  # by segment, from its joint outwards; empty where the rig lacks it
    parents: IntArray  # (bones,), the tree's links, hanging from the pelvis


@dataclass(frozen=True)
class _Limb:
    chain: list[int]  # from the trunk to the tip
    joints: tuple[int, ...]  # places in the chain of shoulder, elbow and wrist, or of hip, knee and ankle
    misfit: float

    def bone(self, joint: int) -> int:
        return self.chain[self.joints[joint]]

    def parts(self) -> list[list[int]]:
        """The chain, cut at the three joints."""
        cuts = [0, *self.joints, len(self.chain)]
        return [self.chain[cuts[part] : cuts[part + 1]] for part in range(4)]


class _Branches:
    """The tree hanging from the middle of the body, so that each limb is a branch."""

    def __init__(self, tree: BoneTree) -> None:
        self.tree = tree
        carried = descent(tree.parents) @ tree.bulk
        middle = int(np.where(carried > 0.5 * carried.max(), carried, np.inf).argmin())
        self.parents = rerooted(tree.parents, middle)
        self.under = descent(self.parents)
        self.bulk = self.under @ tree.bulk
        steps = norm(tree.heads - tree.heads[:, self.parents]).mean(axis=0) * (self.parents >= 0)
        depth = steps @ self.under
        accessory = np.array([bool(ACCESSORY.search(name)) for name in tree.names])
        self.plain = 1.0 - (self.under @ (tree.bulk * accessory)) / np.maximum(self.bulk, TINY)
        # The path from the middle to the end of each bone's flesh; 0 for a bone that is no part of the body.
        self.extent = (depth + norm(tree.ends - tree.heads).mean(axis=0)) * (tree.bulk > 0)
        self.extent *= np.where(accessory, 0.5, 1.0)
        self.reach = np.maximum((self.under * self.extent).max(axis=1) - depth, 0.1 * steps)

    def children(self, bone: int) -> list[int]:
        return np.flatnonzero((self.parents == bone) & (self.bulk > 0)).tolist()

    def longest_chain(self, top: int) -> list[int]:
        line = lineage(self.parents, int((self.under[top] * self.extent).argmax()))
        return line[: line.index(top) + 1][::-1]


class NotHumanoid(InputError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The skeleton is not a humanoid: {cause}. Use one with a spine, a head, two arms and two legs, "
            "each limb of three or more bones."
        )
        self.cause = cause


def find_humanoid(tree: BoneTree) -> Humanoid:
    """The bones of each segment, or an InputError that says why there are none."""
    branches = _Branches(tree)
    first, second = _limb_pairs(branches)
    readings = [
        (_fit_pair(branches, arms, ARM), _fit_pair(branches, legs, LEG))
        for arms, legs in ((first, second), (second, first))
    ]
    arms, legs = min(readings, key=lambda reading: _misfit(branches, *reading))
    if max(limb.misfit for limb in arms + legs) > MAX_MISFIT:
        raise NotHumanoid("its limbs do not have the joints and proportions of arms and legs")
    arms, legs = _left_first(tree, arms, legs)
    chains = _trunk_chains(branches, arms, legs)
    for side, arm, leg in zip(SIDES, arms, legs, strict=True):
        clavicle, upper_arm, forearm, hand = arm.parts()
        _, thigh, shin, foot = leg.parts()
        ball = _ball_of_foot(tree, foot)
        limbs = {"clavicle": clavicle, "upper_arm": upper_arm, "forearm": forearm, "hand": hand[:1]}
        limbs |= {"thigh": thigh, "shin": shin, "foot": foot[:ball], "toes": foot[ball : ball + 1]}
        chains |= {sided(name, side): chain for name, chain in limbs.items()}
    return Humanoid(chains, rerooted(tree.parents, chains["pelvis"][0]))


def _limb_pairs(branches: _Branches) -> tuple[tuple[int, int], tuple[int, int]]:
    """The two largest separate pairs of look-alike branches that leave one bone."""
    tops = np.flatnonzero((branches.bulk > MIN_LIMB_BULK) & (branches.parents >= 0) & (branches.reach > 0))
    scores = {}
    for a, b in combinations(tops.tolist(), 2):
        if branches.parents[a] == branches.parents[b]:
            bulk, reach = np.sort(branches.bulk[[a, b]]), np.sort(branches.reach[[a, b]])
            likeness = (bulk[0] / bulk[1] * reach[0] / reach[1]) ** 4
            if min(len(branches.longest_chain(top)) for top in (a, b)) >= 3:
                scores[a, b] = likeness * np.sqrt(bulk[0]) * reach[0] * (0.05 + branches.plain[a])
    nested = branches.under | branches.under.T
    largest = sorted(scores, key=scores.__getitem__, reverse=True)[:MAX_PAIRS]
    separate = [
        (one, other) for one, other in combinations(largest, 2) if not nested[np.ix_(one, other)].any()
    ]
    if not separate:
        raise NotHumanoid("it does not branch into two pairs of limbs")
    return max(separate, key=lambda pairs: scores[pairs[0]] * scores[pairs[1]])


def _fit_pair(branches: _Branches, tops: tuple[int, int], usual: _Proportions) -> list[_Limb]:
    midline = branches.tree.heads[:, list(tops)].mean(axis=1)
    return [_fit_limb(branches.tree, branches.longest_chain(top), midline, usual) for top in tops]


def _fit_limb(tree: BoneTree, chain: list[int], midline: FloatArray, usual: _Proportions) -> _Limb:
    """The three bones of a chain whose heads divide it most like a limb's joints."""
    points = np.concatenate([midline[:, None], tree.heads[:, chain], tree.ends[:, chain[-1:]]], axis=1)
    distance = norm(points[:, :, None] - points[:, None]).mean(axis=0)
    joints = np.array(list(combinations(range(len(chain)), 3)))
    stops = np.pad(joints + 1, ((0, 0), (1, 1)), constant_values=(0, len(chain) + 1))
    lengths = distance[stops[:, :-1], stops[:, 1:]] + TINY
    shares = lengths / lengths[:, 1:].sum(axis=1, keepdims=True)
    misfit = np.square(np.log(shares / usual.lengths) / usual.spreads).sum(axis=1)
    path = np.cumsum(np.append(0.0, np.diagonal(distance, 1)))
    misfit += np.square((np.diff(path[joints + 1]) / lengths[:, 1:3] - 1.0) / KINK).sum(axis=1)
    for places, pattern in zip(joints.T, usual.names, strict=True):
        named = [bool(re.search(pattern, tree.names[bone], re.I)) for bone in chain]
        if any(named):
            misfit -= NAME_BONUS * (places == named.index(True))
    best = int(misfit.round(3).argmin())  # of bones that share a head, the first
    return _Limb(chain, tuple(joints[best].tolist()), float(misfit[best]))


def _joints(tree: BoneTree, pair: list[_Limb], joint: int) -> FloatArray:
    """(2, poses, 3): one joint of both limbs."""
    return np.stack([tree.heads[:, limb.bone(joint)] for limb in pair])


def _misfit(branches: _Branches, arms: list[_Limb], legs: list[_Limb]) -> float:
    """How badly two pairs pass for arms and legs. Legs lead away from the trunk, and a head tops it."""
    tree = branches.tree
    hips = _joints(tree, legs, 0)
    down = unit((hips - _joints(tree, arms, 0)).mean(axis=0))
    leading_away = float(dot(unit(_joints(tree, legs, 2) - hips), down).mean())
    headless = not _head_branches(branches, arms, legs)
    return sum(limb.misfit for limb in arms + legs) - 15.0 * leading_away + 20.0 * headless


def _left_first(tree: BoneTree, arms: list[_Limb], legs: list[_Limb]) -> tuple[list[_Limb], list[_Limb]]:
    """Both pairs in the order left, right: feet and bent knees point forward."""
    hips, knees, ankles = (_joints(tree, legs, joint) for joint in range(3))
    toes = np.stack([tree.ends[:, leg.chain[-1]] for leg in legs])
    shins = unit(ankles - knees)
    leftward = np.cross(unit(toes - ankles), shins) + np.cross(unit(knees - hips), shins)
    if dot(leftward, hips[0] - hips[1]).sum() < 0:
        legs, hips = legs[::-1], hips[::-1]
    shoulders = _joints(tree, arms, 0)
    return (arms if dot(shoulders[0] - shoulders[1], hips[0] - hips[1]).sum() > 0 else arms[::-1]), legs


def _ball_of_foot(tree: BoneTree, foot: list[int]) -> int:
    """The place in a foot's chain where the toes start; its length if it has none."""
    ankle, tip = tree.heads[:, foot[0]], tree.ends[:, foot[-1]]
    along = (dot(tree.heads[:, foot] - ankle[:, None], unit(tip - ankle)[:, None])).mean(axis=0)
    along /= norm(tip - ankle).mean()
    off = np.where((along > 0.25) & (along < 0.95), np.abs(along - 0.68), np.inf)
    return int(off.argmin()) if np.isfinite(off).any() else len(foot)


def _spine(branches: _Branches, arms: list[_Limb], legs: list[_Limb]) -> list[int]:
    """The bones from the one that the legs hang from to the one that the arms hang from."""
    base, top = (int(branches.parents[pair[0].chain[0]]) for pair in (legs, arms))
    return lineage(rerooted(branches.parents, top), base)


def _head_branches(branches: _Branches, arms: list[_Limb], legs: list[_Limb]) -> list[int]:
    spine = _spine(branches, arms, legs)
    taken = spine + [limb.chain[0] for limb in arms + legs]
    linked = [*branches.children(spine[-1]), int(branches.parents[spine[-1]])]
    return [bone for bone in linked if bone >= 0 and bone not in taken]


def _trunk_chains(branches: _Branches, arms: list[_Limb], legs: list[_Limb]) -> dict[str, list[int]]:
    tree = branches.tree
    hips = _joints(tree, legs, 0).mean(axis=0)[:, None]
    axis = _joints(tree, arms, 0).mean(axis=0)[:, None] - hips
    height, end_height = (
        (dot(points - hips, axis) / np.maximum(dot(axis, axis), TINY)).mean(axis=0)
        for points in (tree.heads, tree.ends)
    )
    off_axis = (norm(across(tree.heads - hips, unit(axis))) / np.maximum(norm(axis), TINY)).mean(axis=0)
    spine = _spine(branches, arms, legs)
    above = int(tree.parents[spine[0]])
    at_hips = (np.abs(height) < 0.15) & (off_axis < 0.3) & (tree.bulk > 0)
    if above >= 0 and above not in spine and at_hips[above] and height[spine[0]] > 0.15:
        spine.insert(0, above)  # the thighs hang from the first bone of the spine
    neck = _neck_and_head(tree, spine, _head_branches(branches, arms, legs), height, end_height)
    if len(spine) > 2 and height[spine[-1]] > 1.02:
        neck.insert(0, spine.pop())  # the clavicles hang from the neck
    if not neck:
        raise NotHumanoid("no head follows its spine")

    inner = [place for place in range(1, len(spine)) if 0.05 < height[spine[place]] < 0.85]
    lumbar = thorax = inner[0] if inner else max(len(spine) - 1, 1)
    if len(inner) > 1:
        lumbar, thorax = min(
            combinations(inner, 2),
            key=lambda places: np.square(height[spine][list(places)] - (LUMBAR_HEIGHT, THORAX_HEIGHT)).sum(),
        )
    chains = {"pelvis": spine[:lumbar], "lumbar": spine[lumbar:thorax], "thorax": spine[thorax:]}
    return chains | {"neck": neck[:-1], "head": neck[-1:]}


def _neck_and_head(
    tree: BoneTree, spine: list[int], tops: list[int], height: FloatArray, end_height: FloatArray
) -> list[int]:
    """The bones above the shoulders, up to the last that carries most of the head."""
    parents = rerooted(tree.parents, spine[0])
    under = descent(parents)
    carried = under @ tree.bulk
    rising = under @ (tree.bulk * np.maximum(end_height - 0.9, 0.0))
    tops = [top for top in tops if rising[top] > 0]
    if not tops:
        return []
    chain = [max(tops, key=rising.__getitem__)]
    crown = end_height[under[chain[0]] & (tree.bulk > 0)].max()
    while (children := np.flatnonzero(parents == chain[-1])).size:
        bone = int(children[carried[children].argmax()])
        within_neck = height[chain[-1]] - 0.02 <= height[bone] < 1.0 + 0.8 * (crown - 1.0)
        named_out = LEAF.search(tree.names[bone]) or ACCESSORY.search(tree.names[bone])
        if carried[bone] < 0.4 * carried[chain[-1]] or not within_neck or named_out:
            break
        chain.append(bone)
    return chain
