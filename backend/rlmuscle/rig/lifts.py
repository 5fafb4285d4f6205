"""Two lifts for any body, made by giving new arms to a motion that squats."""

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.rig.limbs import OUTWARD
from rlmuscle.rig.posing import pose
from rlmuscle.rig.rotations import X, Y, Z, about, blend, frame
from rlmuscle.skeleton import INDEX, SEGMENTS, Motion, Skeleton

CURL_SECONDS = 3.0
ELBOW = (10.0, 125.0)  # degrees, at the bottom and the top of a curl
GRIP_WIDTH = 22.0  # degrees of each arm from the vertical, under the bar
CHEST_UP = 0.45  # share of the squat's lean that the chest gives up, to stay under the bar


def overhead_squat(skeleton: Skeleton, squat: Motion) -> Motion:
    """The squat with straight arms overhead, which tilt to keep the hands over the middle of the feet."""
    turns, facing = _turns(skeleton, squat)
    turns["thorax"] = blend(turns["thorax"], facing, CHEST_UP)
    turns["lumbar"] = blend(turns["pelvis"], turns["thorax"], 0.5)
    for side, outward in OUTWARD.items():
        turns[f"clavicle.{side}"] = turns["thorax"] @ about(Y, -outward * np.radians(22.0))
    joints = pose(skeleton, turns, squat.position[:, 0], squat.fps).position
    foot = joints[0, [INDEX["foot.L"], INDEX["toes.L"]]].mean(axis=0)
    ahead = (foot - joints[:, INDEX["upper_arm.L"]]) @ facing[:, 1]
    arm = np.linalg.norm(skeleton.tips - skeleton.joints, axis=1)[
        [INDEX[f"{name}.L"] for name in ("upper_arm", "forearm", "hand")]
    ].sum()
    tilt = -np.arcsin(ahead / (arm * np.cos(np.radians(GRIP_WIDTH))))
    for side, outward in OUTWARD.items():
        raised = facing @ about(X, tilt) @ about(Y, -outward * np.radians(180.0 - GRIP_WIDTH))
        turns[f"upper_arm.{side}"] = raised @ about(Z, outward * np.radians(75.0))
        turns[f"forearm.{side}"] = turns[f"upper_arm.{side}"] @ about(X, np.radians(-6.0))
        turns[f"hand.{side}"] = turns[f"forearm.{side}"] @ about(Z, -outward * np.radians(75.0))
    return pose(skeleton, turns, squat.position[:, 0], squat.fps)


def dumbbell_curl(skeleton: Skeleton, squat: Motion) -> Motion:
    """In the squat's first stance, both elbows bend and straighten, palms up."""
    cycle = np.linspace(0.0, 2.0 * np.pi, round(CURL_SECONDS * squat.fps) + 1)
    first = np.zeros(len(cycle), int)
    standing = Motion(squat.fps, squat.position[first], squat.rotation[first])
    turns, facing = _turns(skeleton, standing)
    bend = np.radians(np.interp(-np.cos(cycle), (-1.0, 1.0), ELBOW))
    for side, outward in OUTWARD.items():
        upper_arm = facing @ about(X, -0.1 * bend) @ about(Y, -outward * np.radians(14.0))
        turns[f"upper_arm.{side}"] = upper_arm
        turns[f"forearm.{side}"] = upper_arm @ about(X, -bend)
        turns[f"hand.{side}"] = turns[f"forearm.{side}"] @ about(Z, -outward * np.radians(15.0))
    return pose(skeleton, turns, standing.position[:, 0], squat.fps)


def _turns(skeleton: Skeleton, motion: Motion) -> tuple[dict[str, FloatArray], FloatArray]:
    """The turns that `pose` takes, and the way that the body faces at first."""
    turns = dict(zip(SEGMENTS, (motion.rotation @ skeleton.orientation).swapaxes(0, 1), strict=True))
    return turns, frame(Z, turns["pelvis"][0, :, 0])
