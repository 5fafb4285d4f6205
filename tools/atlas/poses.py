"""Poses over the body's range of motion, and where the flesh's guides take points in them."""

import numpy as np
from scipy.spatial.transform import Rotation

from rlmuscle.anatomy.skinning import dual_quaternions, posed_joints, screwed
from rlmuscle.arrays import FloatArray
from rlmuscle.flesh.kernels.stepping import LINEAR_SHARE
from rlmuscle.rig.rotations import X, Y, Z, about, apply, norm, unit
from rlmuscle.skeleton import PARENTS, SEGMENTS, Motion, Skeleton

# Rotation vectors of the right side's joints from the neutral pose, in degrees; the left side mirrors them.
Pose = dict[str, tuple[float, float, float]]
SQUAT: Pose = {
    "thigh": (-105, 15, 0),
    "shin": (125, 0, 0),
    "foot": (-30, 0, 0),
    "lumbar": (15, 0, 0),
    "thorax": (15, 0, 0),
    "upper_arm": (-80, 10, 0),
    "forearm": (-100, 0, 0),
    "hand": (0, 0, 70),
}
OVERHEAD: Pose = {"clavicle": (0, 20, 0), "upper_arm": (0, 135, 0), "hand": (0, 0, 70)}


def random_pose(random: np.random.Generator) -> Pose:
    """Half the time a joint is within its everyday range, and otherwise anywhere in its whole range."""

    def angle(everyday: tuple[float, float], whole: tuple[float, float]) -> float:
        return random.uniform(*(everyday if random.random() < 0.5 else whole))

    def spine(bend: float, lean: float, turn: float) -> tuple[float, float, float]:
        return (
            angle((-5, 8), (-0.6 * bend, bend)),
            angle((-4, 4), (-lean, lean)),
            angle((-6, 6), (-turn, turn)),
        )

    elevation = np.radians(angle((8, 45), (10, 170)))
    backmost = np.interp(elevation, np.radians([50, 90, 170]), [-70, -20, 10])
    frontmost = np.interp(elevation, np.radians([10, 70]), [50, 110])
    plane = np.radians(random.uniform(backmost, frontmost))  # 0 is to the side, and a quarter turn forward
    roll = np.radians(angle((-5, 30), (-45, 50))) - 0.45 * elevation * np.cos(plane)
    arm = about(np.cos(plane) * Y - np.sin(plane) * X, elevation) @ about(Z, roll)
    # Some rigs never move their clavicles.
    rhythm = random.choice([0, 0.5, 1, 1.6]) * np.degrees(elevation) / 6
    clavicle = (0.0, rhythm + angle((-4, 4), (-8, 16)), angle((-4, 4), (-15, 18)))
    own = Rotation.from_rotvec(clavicle, degrees=True).inv() * Rotation.from_matrix(arm)
    return {
        "lumbar": spine(32, 18, 12),
        "thorax": spine(25, 18, 25),
        "neck": spine(28, 18, 25),
        "head": spine(18, 10, 30),
        "clavicle": clavicle,
        "upper_arm": tuple(own.as_rotvec(degrees=True)),
        "forearm": (-angle((5, 70), (0, 140)), 0, 0),
        "hand": (angle((-10, 10), (-40, 40)), 0, angle((50, 110), (0, 160))),
        "thigh": (-angle((-18, 45), (-20, 125)), angle((-4, 10), (-8, 40)), angle((-10, 10), (-25, 25))),
        "shin": (angle((0, 65), (0, 145)), 0, 0),
        "foot": (angle((-15, 18), (-30, 45)), 0, 0),
    }


def posed(skeleton: Skeleton, poses: list[Pose]) -> Motion:
    """A frame for each pose."""
    turned = np.tile(np.eye(3), (len(poses), len(SEGMENTS), 1, 1))
    for segment, name in enumerate(SEGMENTS[1:], 1):
        turns = np.array([pose.get(name.split(".")[0], (0, 0, 0)) for pose in poses])
        turns = np.radians(turns * ((1, -1, -1) if name.endswith(".L") else 1))
        turned[:, segment] = turned[:, PARENTS[segment]] @ about(unit(turns), norm(turns))
    rotation = skeleton.orientation[0] @ turned @ skeleton.orientation.transpose(0, 2, 1)
    return Motion(1.0, np.array([posed_joints(skeleton.joints, frame) for frame in rotation]), rotation)


def transforms(skeleton: Skeleton, motion: Motion, frame: int) -> FloatArray:
    """(segments, 20): each one's 3 by 4 matrix, and its dual quaternion. Blends of them go to `guided`."""
    rotation = motion.rotation[frame]
    shift = motion.position[frame] - apply(rotation, skeleton.joints)
    matrices = np.concatenate([rotation, shift[..., None]], -1).reshape(-1, 12)
    return np.hstack([matrices, *dual_quaternions(rotation, shift, skeleton.parents)])


def linear(points: FloatArray, blends: FloatArray) -> FloatArray:
    matrices = blends[:, :12].reshape(-1, 3, 4)
    return np.einsum("pij,pj->pi", matrices[..., :3], points) + matrices[..., 3]


def guided(points: FloatArray, blends: FloatArray) -> FloatArray:
    """Where the flesh's guides take points (n, 3), given their blends (n, 20) of `transforms`."""
    arc = screwed(points, blends[:, 12:16], blends[:, 16:])
    return arc + LINEAR_SHARE * (linear(points, blends) - arc)
