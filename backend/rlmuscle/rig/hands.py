"""Finds the middle knuckle and the way that a palm faces, from finger bones or from the skin."""

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.rig.rotations import across, dot, norm, unit
from rlmuscle.rig.tree import BoneTree, descent, lineage

KNUCKLE = 0.52  # of the way from the wrist to the fingertips


def measure_hand(
    tree: BoneTree, hand: int, skin: FloatArray, areas: FloatArray, usual_thumb: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The middle knuckle, and the direction across the palm towards the thumb.

    `skin` (vertices, 3) is the hand's skin, and `areas` (vertices,) weighs it.
    """
    wrist = tree.heads[0, hand]
    thumb, knuckles = _fingers(tree, hand)
    if len(knuckles) >= 2:
        order = np.argsort(norm(knuckles - thumb))
        middle = knuckles[order[1]] if len(knuckles) > 2 else knuckles.mean(axis=0)
        return middle, unit(knuckles[order[0]] - knuckles[order[-1]])
    if len(skin) < 4:
        return (wrist + tree.ends[0, hand]) / 2, usual_thumb

    offsets = skin - wrist
    axis = unit(np.average(offsets, axis=0, weights=areas))
    along = dot(offsets, axis)
    middle = knuckles[0] if len(knuckles) else wrist + KNUCKLE * along.max() * axis
    flat = across(offsets, axis)
    spreads, axes = np.linalg.eigh(np.cov(flat.T, aweights=areas))
    if spreads[2] < 1.3 * spreads[1]:
        return middle, usual_thumb  # a ball or a stump
    width = axes[:, 2]
    if len(knuckles):
        return middle, width * np.sign(dot(thumb - middle, width))
    # A thumb sticks out on one side of the palm.
    aside = dot(flat, width) / np.sqrt(spreads[2])
    skew = np.average(aside**3 * (along < 0.7 * along.max()), weights=areas)
    return middle, width * np.sign(dot(usual_thumb, width) + 2.0 * skew)


def find_digits(tree: BoneTree, hand: int) -> tuple[tuple[int, ...], ...]:
    """The bones of each digit from the palm outwards, the thumb first; none if there are under two."""
    under = descent(tree.parents)
    skinned = under[hand] & (tree.bulk > 0)
    skinned[hand] = False
    tips = np.flatnonzero(skinned & (under[:, skinned].sum(axis=1) == 1))
    lines = [lineage(tree.parents, int(tip)) for tip in tips]
    digits = [tuple(line[: line.index(hand)][::-1]) for line in lines]
    most = max((len(digit) + 1 for digit in digits), default=0)
    digits = [digit for digit in digits if 2 * (len(digit) + 1) > most]  # not helpers or props
    if len(digits) < 2:
        return ()
    # The thumb is the digit whose joints all stay nearest to the wrist.
    thumb = digits.pop(int(np.argmin([norm(_points(tree, hand, one)[-4:-1]).mean() for one in digits])))
    return thumb, *digits


def _points(tree: BoneTree, hand: int, digit: tuple[int, ...]) -> FloatArray:
    """A digit's joints and its end, from the wrist."""
    return np.vstack([tree.heads[0, list(digit)], tree.ends[0, digit[-1]]]) - tree.heads[0, hand]


def _fingers(tree: BoneTree, hand: int) -> tuple[FloatArray, FloatArray]:
    """The end of the thumb (3,), and the knuckles (fingers, 3) of the other fingers, if there are any."""
    heads, digits = tree.heads[0], find_digits(tree, hand)
    if not digits:
        return heads[hand], np.zeros((0, 3))
    thumb, *fingers = (_points(tree, hand, digit) for digit in digits)
    knuckles = []
    for finger in fingers:
        path = np.cumsum(norm(np.diff(finger, axis=0, prepend=np.zeros((1, 3)))))
        knuckles.append(finger[np.abs(path[:-1] / path[-1] - KNUCKLE).argmin()])
    return heads[hand] + thumb[-1], heads[hand] + np.array(knuckles)
