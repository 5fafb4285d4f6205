"""The character as a MuJoCo chain of rigid segments, and its poses in MuJoCo's coordinates."""

from collections.abc import Sequence

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body
from rlmuscle.control.axes import CHAIN, JOINTS, part
from rlmuscle.skeleton import PARENTS, SEGMENTS, Burden, Motion, Skeleton

STEP = 1.0 / 60.0  # s, of control and of dynamics
GRAVITY = 9.81  # m/s^2
DENSITY = 1050.0  # kg/m^3
MODEL_MASS = 75.3  # kg, of the person whom the tables of masses and strengths describe
MODEL_HEIGHT = 1.70  # m
ARMATURE = 0.002  # kg m^2 on each axis, for the soft tissue that turns with small segments

# Mass in kg, from Rajagopal et al. (2016), whose one torso is shared out here by estimate; and where the
# centre of mass lies between joint and tip.
SEGMENT_MASS = {
    "pelvis": (11.78, 0.3),
    "lumbar": (7.5, 0.5),
    "thorax": (12.5, 0.45),
    "neck": (1.0, 0.5),
    "head": (4.4, 0.35),
    "clavicle": (0.7, 0.6),
    "upper_arm": (2.03, 0.5),
    "forearm": (1.22, 0.45),
    "hand": (0.46, 0.75),
    "thigh": (9.3, 0.41),
    "shin": (3.79, 0.44),
    "foot": (1.35, 0.45),
    "toes": (0.22, 0.4),
}
_DRAG = (0.5, 0.25, 1.5, 0.0, 0.0)  # MuJoCo's blunt, slender and angular drag, without lift; for water
_AHEAD_OF_SPINE = ("lumbar", "thorax", "head")


def rigid_model(body: Body, burdens: Sequence[Burden] = ()) -> mujoco.MjModel:
    """A model whose zero pose is the neutral pose. It carries constant `burdens`."""
    skeleton = body.figure.skeleton
    spec = mujoco.MjSpec()
    spec.option.timestep = STEP
    spec.option.gravity = (0.0, 0.0, -GRAVITY)
    spec.option.disableflags = mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    mass_scale = body.mass / sum(SEGMENT_MASS[part(name)][0] for name in SEGMENTS)
    links = {-1: spec.worldbody}
    for segment in CHAIN:
        name, parent = SEGMENTS[segment], PARENTS[segment]
        link = links[segment] = links[parent].add_body(name=name)
        if parent < 0:
            link.add_freejoint()
        else:
            link.pos = to_segment(skeleton, parent, skeleton.joints[segment])
            armature = ARMATURE * mass_scale * (body.height / MODEL_HEIGHT) ** 2
            link.add_joint(type=mujoco.mjtJoint.mjJNT_BALL, armature=armature)
        mass, along = SEGMENT_MASS[part(name)]
        tip = to_segment(skeleton, segment, skeleton.tips[segment])
        centre = along * tip
        if name in _AHEAD_OF_SPINE:
            centre[1] = _middle_depth(body, segment, centre[1])
        length = max(float(np.linalg.norm(tip)), 0.03 * body.height)
        radius = np.sqrt(mass * mass_scale / (DENSITY * np.pi * length))
        cylinder = link.add_geom(type=mujoco.mjtGeom.mjGEOM_CYLINDER, pos=centre, mass=mass * mass_scale)
        cylinder.size = (radius, length / 2, 0.0)
        mujoco.mju_quatZ2Vec(cylinder.quat, tip)
        cylinder.fluid_ellipsoid, cylinder.fluid_coefs = 1, _DRAG
        for burden in burdens:
            if burden.segment == name:
                place = centre if burden.place is None else to_segment(skeleton, segment, burden.place[0])
                link.add_geom(size=(0.03 * body.height, 0.0, 0.0), pos=place, mass=burden.mass[0])
    return spec.compile()


def _middle_depth(body: Body, segment: int, on_bone: float) -> float:
    """Neutral Y of the middle of a segment's skin, for the spine lies behind a trunk's mass."""
    figure = body.figure
    corners = figure.vertices[figure.triangles]
    area = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    area = area * figure.weights[figure.triangles, segment].mean(axis=1)
    if area.sum() <= 0.0:
        return on_bone
    middle = to_segment(figure.skeleton, segment, area @ corners.mean(axis=1) / area.sum())
    reach = 0.03 * body.height  # hair and packs mislead
    return float(np.clip(middle[1], on_bone - reach, on_bone + reach))


def to_segment(skeleton: Skeleton, segment: int, points: FloatArray) -> FloatArray:
    """Rest-pose points (..., 3) in a segment's own frame."""
    return (points - skeleton.joints[segment]).astype(float) @ skeleton.orientation[segment]


def poses(skeleton: Skeleton, motion: Motion) -> FloatArray:
    """MuJoCo's `qpos` (frames, 3 + 4 segments), with no jumps in the quaternions' signs."""
    world = motion.rotation @ skeleton.orientation
    local = world[:, list(CHAIN)]
    local[:, 1:] = world[:, [PARENTS[joint] for joint in JOINTS]].swapaxes(-1, -2) @ local[:, 1:]
    quaternions = np.roll(Rotation.from_matrix(local.reshape(-1, 3, 3)).as_quat(), 1, axis=1)
    quaternions = quaternions.reshape(motion.frames, -1, 4)
    flipped = np.sum(quaternions[1:] * quaternions[:-1], axis=-1, keepdims=True) < 0.0
    quaternions[1:] *= np.cumprod(np.where(flipped, -1.0, 1.0), axis=0)
    return np.hstack([motion.position[:, 0], quaternions.reshape(motion.frames, -1)])


def joint_quaternions(qpos: FloatArray) -> FloatArray:
    """Unit quaternions (..., joints, 4), w first, of poses (..., nq)."""
    quaternions = qpos[..., 7:].reshape(*qpos.shape[:-1], len(JOINTS), 4)
    return quaternions / np.linalg.norm(quaternions, axis=-1, keepdims=True)


def rest_quaternions(skeleton: Skeleton) -> FloatArray:
    """`joint_quaternions` (joints, 4) of the rest pose."""
    return joint_quaternions(poses(skeleton, Motion.at_rest(skeleton, 1, 1.0)))[0]


def differences(model: mujoco.MjModel, start: FloatArray, end: FloatArray) -> FloatArray:
    """The displacement (poses, dofs) that leads from each pose of `start` to the same row of `end`."""
    result = np.empty((len(start), model.nv))
    for row, first, second in zip(result, start, end, strict=True):
        mujoco.mj_differentiatePos(model, row, 1.0, first, second)
    return result
