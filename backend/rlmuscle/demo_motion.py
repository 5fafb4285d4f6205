"""A short routine for any body: a deep squat, a calf raise and a double-biceps flex."""

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.rig.limbs import OUTWARD, place_knee
from rlmuscle.rig.posing import moved_tips, pose
from rlmuscle.rig.rotations import X, Y, Z, about, frame, norm
from rlmuscle.skeleton import INDEX, SEGMENTS, SIDES, Motion, Skeleton

SECONDS = 6.5

# Each curve eases between its keys, given as {second: degrees}.
CURVES = {
    "knee": {0.4: 4, 1.45: 112, 1.6: 112, 2.6: 4, 4.2: 4, 4.9: 14, 5.9: 14, 6.5: 4},
    "heel": {2.75: 0, 3.3: 30, 3.6: 30, 4.1: 0},
    "pelvis_lean": {0.35: 0, 1.4: 30, 1.65: 30, 2.65: 0},
    "chest_lean": {0.35: 0, 1.4: 40, 1.65: 40, 2.7: 0, 4.1: 0, 4.9: -4, 5.9: -4, 6.5: 0},
    "head_lean": {0.4: 0, 1.45: 10, 1.6: 10, 2.6: 0},
    "arm_forward": {0.3: 0, 1.35: 85, 1.7: 85, 2.8: 0},
    "arm_aside": {0.3: 14, 1.35: 8, 1.7: 8, 2.8: 14, 3.9: 14, 4.8: 92, 5.8: 92, 6.5: 40},
    "arm_outward_twist": {3.9: -15, 4.8: 68, 5.8: 68, 6.5: 20},
    "shrug": {0.3: 0, 1.35: 5, 1.7: 5, 2.8: 0, 4.0: 0, 4.8: 14, 5.8: 14, 6.5: 3},
    "elbow": {3.9: 12, 4.6: 60, 5.15: 122, 5.8: 122, 6.5: 45},
    "pronation": {4.0: 75, 4.9: 15, 5.8: 15, 6.5: 55},
    "wrist": {4.5: 0, 5.15: 25, 5.8: 25, 6.4: 0},
}
STANCE = 1.6  # the distance between the ankles over that between the hips
TOE_OUT = np.radians(14.0)

# Shares of body mass (Winter, Biomechanics and Motor Control of Human Movement), each at its middle.
MASS = {"pelvis": 0.142, "lumbar": 0.139, "thorax": 0.216, "neck": 0.012, "head": 0.069}
MASS |= {"upper_arm": 0.028, "forearm": 0.016, "hand": 0.006, "thigh": 0.1, "shin": 0.0465, "foot": 0.0145}
BALANCING_STEPS = 12

Channels = dict[str, FloatArray]  # by name, with frames first


def demo_motion(skeleton: Skeleton, fps: float = 24) -> Motion:
    """The routine, on the spot where a skeleton stands with its soles at z = 0."""
    times = np.arange(round(SECONDS * fps) + 1) / fps
    angles = {name: _ease(keys, times) for name, keys in CURVES.items()}
    facing = frame(Z, skeleton.orientation[INDEX["pelvis"], :, 0])
    forward = -facing[:, 1]
    turns = _upper_body(angles, facing)
    ankles, balls = {}, []
    for side in SIDES:
        ankles[side], ball = _plant_foot(skeleton, side, angles["heel"], facing, turns)
        balls.append(ball)
    # The weight is over the middle of the feet, and moves onto their balls before the heels rise.
    on_toes = _ease({2.4: 0, 3.0: 1, 3.85: 1, 4.4: 0}, times, scale=1.0)
    heels = (ankles["L"][0] + ankles["R"][0]) / 2
    support = heels @ forward + (0.35 + 0.65 * on_toes) * ((np.mean(balls, axis=0) - heels) @ forward)

    pelvis = np.tile(heels, (len(times), 1))
    for _ in range(BALANCING_STEPS):
        motion = _stand(skeleton, pelvis, ankles, angles["knee"], turns, fps)
        pelvis = pelvis + (support - centre_of_mass(skeleton, motion) @ forward)[:, None] * forward
    return motion


def centre_of_mass(skeleton: Skeleton, motion: Motion) -> FloatArray:
    """(frames, 3), m, of a body of average build."""
    masses = [MASS.get(name.split(".")[0], 0.0) for name in SEGMENTS]
    return np.average((motion.position + moved_tips(skeleton, motion)) / 2, axis=1, weights=masses)


def _ease(keys: dict[float, int], times: FloatArray, scale: float = np.pi / 180) -> FloatArray:
    """A curve that moves from key to key with the least jerk, as people do. By default in radians."""
    place = np.interp(times, list(keys), np.arange(len(keys)))
    t = place % 1.0
    eased = np.floor(place) + t**3 * (10.0 - 15.0 * t + 6.0 * t**2)
    return scale * np.interp(eased, np.arange(len(keys)), list(keys.values()))


def _upper_body(angles: Channels, facing: FloatArray) -> Channels:
    pelvis, chest, head = (angles[name] for name in ("pelvis_lean", "chest_lean", "head_lean"))
    leans = {"pelvis": pelvis, "lumbar": (pelvis + chest) / 2, "thorax": chest}
    leans |= {"neck": (chest + head) / 2, "head": head}
    turns = {name: facing @ about(X, lean) for name, lean in leans.items()}
    for side, outward in OUTWARD.items():
        turns[f"clavicle.{side}"] = turns["thorax"] @ about(Y, -outward * angles["shrug"])
        raised = facing @ about(X, -angles["arm_forward"]) @ about(Y, -outward * angles["arm_aside"])
        upper_arm = turns[f"upper_arm.{side}"] = raised @ about(Z, outward * angles["arm_outward_twist"])
        forearm = turns[f"forearm.{side}"] = upper_arm @ about(X, -angles["elbow"])
        turns[f"hand.{side}"] = (
            forearm @ about(Z, -outward * angles["pronation"]) @ about(X, -angles["wrist"])
        )
    return turns


def _plant_foot(
    skeleton: Skeleton, side: str, heel: FloatArray, facing: FloatArray, turns: Channels
) -> tuple[FloatArray, FloatArray]:
    """The path of an ankle and the place of the ball that it pivots on. Adds the foot to `turns`."""
    joints, foot = skeleton.joints, INDEX[f"foot.{side}"]
    hip_width = norm(joints[INDEX["thigh.L"]] - joints[INDEX["thigh.R"]])
    ankle = joints[INDEX["pelvis"]] + OUTWARD[side] * STANCE * hip_width / 2 * facing[:, 0]
    ankle[2] = joints[foot, 2]
    flat = facing @ about(Z, OUTWARD[side] * TOE_OUT)
    to_ball = (skeleton.tips[foot] - joints[foot]) @ skeleton.orientation[foot]
    ball = ankle + flat @ to_ball
    turns[f"toes.{side}"] = np.tile(flat, (len(heel), 1, 1))
    turns[f"foot.{side}"] = flat @ about(X, heel)
    return ball - turns[f"foot.{side}"] @ to_ball, ball


def _stand(
    skeleton: Skeleton, pelvis: FloatArray, ankles: Channels, knee: FloatArray, turns: Channels, fps: float
) -> Motion:
    """The body with its pelvis over the given places, as high as knees bent by `knee` hold it."""
    lengths = norm(skeleton.tips - skeleton.joints)
    legs, heights = {}, []
    for side in SIDES:
        thigh, shin = lengths[INDEX[f"thigh.{side}"]], lengths[INDEX[f"shin.{side}"]]
        socket = skeleton.joints[INDEX[f"thigh.{side}"]] - skeleton.joints[INDEX["pelvis"]]
        socket = turns["pelvis"] @ (socket @ skeleton.orientation[INDEX["pelvis"]])
        reach_squared = thigh**2 + shin**2 + 2.0 * thigh * shin * np.cos(knee)
        aside = norm((pelvis + socket - ankles[side])[:, :2])
        heights.append(ankles[side][:, 2] - socket[:, 2] + np.sqrt(np.maximum(reach_squared - aside**2, 0.0)))
        legs[side] = socket, thigh, shin
    pelvis = np.column_stack([pelvis[:, :2], np.min(heights, axis=0)])
    turns = dict(turns)
    for side, (socket, thigh, shin) in legs.items():
        hip, ankle = pelvis + socket, ankles[side]
        hinge = frame(hip - ankle, turns[f"toes.{side}"][..., 0])[..., 0]
        bend = place_knee(hip, ankle, thigh, shin, hinge)
        turns[f"thigh.{side}"], turns[f"shin.{side}"] = frame(hip - bend, hinge), frame(bend - ankle, hinge)
    return pose(skeleton, turns, pelvis, fps)
