"""The kneecap's ride round the end of the femur."""

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.rig.rotations import about, across, apply, norm, unit

_TURNS = np.radians(np.arange(-24, 141, 2))  # from rest
# Lengths are metres on a body of the atlas's size.
_LIGAMENT = 0.045
_CONDYLES, _GROOVE = 0.06, 0.012  # the femur's reach from the knee, and half the width that bears the cap


def ligament(cap: FloatArray, down: FloatArray, size: float) -> tuple[FloatArray, FloatArray]:
    """The ligament's ends at rest: on the cap's apex, and on the shin, which points `down`."""
    apex = cap.mean(0) + down * np.max((cap - cap.mean(0)) @ down)
    return apex, apex + _LIGAMENT * size * down


def ride(
    cap: FloatArray,
    femur: FloatArray,
    hinge: FloatArray,
    ends: tuple[FloatArray, FloatArray],
    anchors: FloatArray,
    size: float,
) -> tuple[FloatArray, FloatArray]:
    """The cap's rotations (frames, 3, 3) about the knee, and its shifts (frames, 3) after that.

    All is in the frame of the thigh at rest, from the knee: the vertices of `cap` and `femur`, the ligament's
    `ends` at rest, and its `anchors` (frames, 3) on the moving shin. The knee bends about `hinge`.
    """
    front, turns = unit(across(cap.mean(0), hinge)), about(hinge, _TURNS)
    groove = femur[
        (norm(femur) < _CONDYLES * size) & (np.abs((femur - cap.mean(0)) @ hinge) < _GROOVE * size)
    ]
    reach = (turns @ front @ groove.T).max(1, initial=0)
    lift = reach - np.interp(0, _TURNS, reach)
    apex = apply(turns, ends[0] + lift[:, None] * front)

    # The cap comes round until the ligament is no longer stretched, or is stretched least.
    stretch = norm(apex - anchors[:, None]) - norm(ends[1] - ends[0])
    stretch -= np.maximum(stretch.min(1, keepdims=True), 0)
    after = np.maximum((stretch <= 0).argmax(1), 1)
    long, short = np.take_along_axis(stretch, after[:, None] - (1, 0), 1).T
    share = np.clip(long / np.maximum(long - short, 1e-12), 0, 1)
    angle = _TURNS[after - 1] + share * (_TURNS[1] - _TURNS[0])
    rotation = about(hinge, angle)
    return rotation, np.interp(angle, _TURNS, lift)[:, None] * (rotation @ front)
