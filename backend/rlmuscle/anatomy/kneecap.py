"""The kneecap's ride round the end of the femur."""

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.rig.rotations import about, across, apply, norm, swing, unit

_TURNS = np.radians(np.arange(-30, 171, 2))  # from rest
# Lengths are metres on a body of the atlas's size.
LIGAMENT = 0.065  # from the middle of the cap to the shin, straight down
_CONDYLES, _GROOVE = 0.06, 0.012  # the femur's reach from the knee, and half the width that bears the cap


def ride(
    cap: FloatArray, femur: FloatArray, hinge: FloatArray, anchors: FloatArray, size: float
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The cap's middle (frames, 3), its rotation, and how far (frames,), m, it has come.

    All is in the frame of the thigh at rest, from the knee, which bends about `hinge`: the `cap`'s middle,
    the `femur`'s vertices, and the ligament's `anchors` (1 + frames, 3) on the shin, the rest pose first.
    """
    front, turns = unit(across(cap, hinge)), about(hinge, _TURNS)
    groove = femur[(norm(femur) < _CONDYLES * size) & (np.abs((femur - cap) @ hinge) < _GROOVE * size)]
    reach = (turns @ front @ groove.T).max(1, initial=0)
    lift = reach - np.interp(0, _TURNS, reach)
    path = apply(turns, cap + lift[:, None] * front)

    # The cap comes round until the ligament is no longer stretched, or is stretched least.
    stretch = norm(path - anchors[1:, None]) - norm(anchors[0] - cap)
    stretch -= np.maximum(stretch.min(1, keepdims=True), 0)
    after = np.maximum((stretch <= 0).argmax(1), 1)
    long, short = np.take_along_axis(stretch, after[:, None] - (1, 0), 1).T
    share = np.clip(long / np.maximum(long - short, 1e-12), 0, 1)
    angle = _TURNS[after - 1] + share * (_TURNS[1] - _TURNS[0])
    orbit = about(hinge, angle)
    middle = apply(orbit, cap + np.interp(angle, _TURNS, lift)[:, None] * front)
    in_line = swing(orbit @ (anchors[0] - cap), anchors[1:] - middle)
    return middle, in_line @ orbit, angle * (norm(cap) + norm(middle)) / 2
