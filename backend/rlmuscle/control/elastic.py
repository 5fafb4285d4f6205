"""Tissue that bears load without working: ligaments near a joint's limit, and the Achilles tendon.

Both follow from the net joint torques, so they are known before the body moves. The constants are
model-labelled estimates, for the model person.
"""

from collections.abc import Sequence

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.control.axes import AXES, AXIS_KINDS, AXIS_NAMES, JOINTS
from rlmuscle.control.paths import joint_coordinates, rotations_of
from rlmuscle.skeleton import SIDES

# By axis: the joint's bend in degrees at which a ligament is slack and taut, and the most that it gives on
# the left side, N m.
LIGAMENTS = {
    "thigh:x": (-25.0, 15.0, -40.0),  # iliofemoral
    "thigh:y": (-35.0, 5.0, -35.0),  # iliotibial band
    "shin:x": (8.0, -5.0, 40.0),  # back of the knee
    "toes:x": (5.0, -30.0, 15.0),  # plantar fascia
}
CALF = ("soleus", "gastrocnemius", "plantaris")
ACHILLES_TORQUES = (0.0, 30.0, 110.0, 250.0)  # N m at the ankle
ACHILLES_STRETCHES = (0.0, 0.006, 0.015, 0.027)  # m under those


def ligament_torque(quaternions: FloatArray, net_torque: FloatArray, size: float) -> FloatArray:
    """The part (steps, axes) of the net torque that ligaments bear, in poses (steps, joints, 4).

    Rigs disagree by tens of degrees on where a joint is straight, so a ligament only ever helps.
    """
    bends = np.degrees(joint_coordinates(rotations_of(quaternions))[..., 0])
    torque = np.zeros_like(net_torque)
    for axis, ((segment, _), kind) in enumerate(zip(AXES, AXIS_KINDS, strict=True)):
        if kind in LIGAMENTS:
            slack, taut, most = LIGAMENTS[kind]
            strain = np.clip((bends[:, JOINTS.index(segment)] - slack) / (taut - slack), 1e-3, 1.0)
            mirrored = AXIS_NAMES[axis].endswith(".R:y")
            limit = size * (-most if mirrored else most) * strain**2
            torque[:, axis] = limit * np.tanh(np.maximum(net_torque[:, axis] / limit, 0.0))
    return torque


def tendon_stretch(names: Sequence[str], torque: FloatArray) -> FloatArray:
    """Metres (steps, muscles) under torques (steps, axes). The calf shares one tendon; others are rigid."""
    stretch = np.zeros((len(torque), len(names)), np.float32)
    for side in SIDES:
        calf = [name.startswith(CALF) and name.endswith(f".{side}") for name in names]
        push = torque[:, [AXIS_NAMES.index(f"foot.{side}:x")]]
        stretch[:, calf] = np.interp(push, ACHILLES_TORQUES, ACHILLES_STRETCHES)
    return stretch
