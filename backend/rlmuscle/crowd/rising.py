"""Getting up after a fall: go slack, roll on to the front, push up to all fours, squat and stand.

The servos follow an authored clip, with the ankles and hips keeping the weight over the feet. The keys below
are the clip as authored; the shipped ones are these, tuned in physics by `training.rising`.
"""

import numpy as np

from rlmuscle.arrays import BoolArray, FloatArray, IntArray
from rlmuscle.crowd.build import LEG
from rlmuscle.crowd.joints import ANGLE, ANGLES, HIGH, LEGS, LOW, mirrored
from rlmuscle.crowd.physics import FPS, Bodies
from rlmuscle.rig.rotations import smoothstep
from rlmuscle.skeleton import INDEX

WALKING, SLACK, ROLL, RISE = -1, 0, 1, 2
GAINS = 2  # after a key's angles: of the ankles and of the hips, on the weight's distance ahead of the feet


def _key(
    base: FloatArray | None = None, gains: tuple[float, float] = (0.0, 0.0), **angles: float
) -> FloatArray:
    """`thigh_X` sets both sides, in mirror image; `thigh_L_X` sets one."""
    key = np.zeros(ANGLES) if base is None else base[:ANGLES].copy()
    for name, angle in angles.items():
        part, axis = name[:-2].replace("_L", ".L").replace("_R", ".R"), name[-1]
        if f"{part} {axis}" in ANGLE:
            key[ANGLE[f"{part} {axis}"]] = angle
        else:
            key[ANGLE[f"{part}.L {axis}"]], key[ANGLE[f"{part}.R {axis}"]] = (
                angle,
                angle if axis == "X" else -angle,
            )
    return np.append(key, gains)


_EASY = _key(
    hand_Z=-1.5, upper_arm_Y=-0.2, forearm_X=-0.3, thigh_Y=-0.04, foot_Y=0.04, shin_X=0.12, foot_X=-0.1
)
_FALLING = _key(_EASY, upper_arm_Y=-0.9, forearm_X=-0.9, thigh_X=-0.2, thigh_Y=-0.2, shin_X=0.5)
_PROPPED = _key(
    _EASY, upper_arm_X=-0.7, upper_arm_Y=-0.8, forearm_X=-2.2, hand_Z=-2.8, hand_X=1.2, neck_X=-0.4
)
_PROPPED = _key(_PROPPED, thigh_Y=-0.2, foot_Y=0.1, shin_X=0.2, foot_X=-0.3)
_KNEELING = _key(
    _PROPPED, upper_arm_X=-1.5, upper_arm_Y=-0.35, forearm_X=-0.7, thigh_X=-1.1, shin_X=1.3, foot_X=-0.5
)
_TUCKED = _key(
    _KNEELING,
    upper_arm_X=-1.9,
    upper_arm_Y=-0.2,
    forearm_X=-0.1,
    thigh_X=-1.8,
    shin_X=2.5,
    foot_X=-0.7,
    lumbar_X=0.2,
    thorax_X=0.1,
)
_SQUAT = _key(_TUCKED, upper_arm_X=-1.5, thigh_X=-2.25, shin_X=2.4, lumbar_X=0.5, thorax_X=0.3)
_HALF = _key(
    _SQUAT, (1.0, 0.0), upper_arm_X=-0.9, forearm_X=-0.5, hand_Z=-1.8, hand_X=0.2, thigh_X=-1.4, shin_X=1.3
)
_HALF = _key(
    _HALF, (1.0, 0.0), foot_X=-0.5, lumbar_X=0.3, thorax_X=0.15, thigh_Y=-0.08, foot_Y=0.06, neck_X=-0.2
)
_STANDING = _key(_EASY, (1.0, 0.0), lumbar_X=0.04, thorax_X=0.04)
# On the back, it rolls over its right shoulder.
_REACH = _key(_FALLING, upper_arm_R_X=0.1, upper_arm_R_Y=0.0, forearm_R_X=-0.3, thigh_R_X=0.0, shin_R_X=0.2)
_REACH = _key(
    _REACH,
    upper_arm_L_X=-1.4,
    upper_arm_L_Y=0.5,
    forearm_L_X=-0.7,
    thigh_L_X=-1.2,
    thigh_L_Y=0.5,
    shin_L_X=0.9,
)
_OVER = _key(
    _REACH, lumbar_Z=-0.4, thorax_Z=-0.4, upper_arm_R_X=0.7, thigh_R_X=0.3, thigh_L_X=-0.7, thigh_L_Y=0.2
)

# Each move's keys, and when they are reached in seconds. It starts from the pose that the body is in.
_MOVES = {
    SLACK: ((0.3, _FALLING), (0.7, _FALLING)),
    ROLL: ((0.4, _REACH), (0.8, _OVER), (1.15, _key(_PROPPED, upper_arm_L_X=-0.3)), (1.4, _PROPPED)),
    RISE: ((0.3, _PROPPED), (1.0, _KNEELING), (1.55, _TUCKED), (2.1, _SQUAT), (2.5, _SQUAT), (3.05, _HALF),
           (3.7, _STANDING), (3.85, _STANDING)),
}  # fmt: skip
AUTHORED = np.array([key for keys in _MOVES.values() for _, key in keys])
MOVE_OF = np.array([move for move, keys in _MOVES.items() for _ in keys])
_ENDS = np.array([time for keys in _MOVES.values() for time, _ in keys])
_FIRST = np.searchsorted(MOVE_OF, list(_MOVES))
_STARTS = np.where(np.isin(np.arange(len(_ENDS)), _FIRST), 0.0, np.roll(_ENDS, 1))
_CHEST = INDEX["thorax"]


class Risers:
    """Which bodies are getting up, and how far they have got. `keys` is (bodies, keys, ANGLES + GAINS)."""

    def __init__(self, bodies: Bodies, keys: FloatArray, eager: bool = False) -> None:
        """If `eager`, a body is done once it is upright, so that the policy can catch it by stepping."""
        count = len(bodies.state)
        self.bodies, self.keys = bodies, np.broadcast_to(keys, (count, *AUTHORED.shape))
        self.legs = np.array([build.leg for build in bodies.builds])
        self.move, self.key = np.full(count, WALKING), np.zeros(count, int)
        self.seconds, self.leftward = np.zeros(count), np.zeros(count, bool)
        self.eager = eager
        self.before = np.zeros((count, ANGLES + GAINS))

    def begin(self, which: IntArray, move: int | IntArray = SLACK) -> None:
        state = self.bodies.state
        self.move[which], self.key[which], self.seconds[which] = move, _FIRST[move], 0.0
        self.leftward[which] = (self.move[which] == ROLL) & (state["turns"][which, _CHEST, 2, 0] < 0.0)
        self.before[which] = np.pad(state["qpos"][which, 7:], ((0, 0), (0, GAINS)))

    def upright(self) -> BoolArray:
        """Who is on their feet, and tall."""
        state = self.bodies.state
        tall = state["qpos"][:, 2] - state["places"][:, [0, 4], 2].mean(axis=1) > 0.9 * self.legs
        return tall & (state["turns"][:, _CHEST, 2, 2] > 0.9)

    def aim(self) -> IntArray:
        """Set the servos of those who are down. Returns those who have just got up, and can walk on."""
        which, state = np.flatnonzero(self.move != WALKING), self.bodies.state
        self.seconds[which] += np.minimum(np.sqrt(LEG / self.legs[which]), 1.1) / FPS
        key = self.key[which]
        aim = self.keys[which, key].copy()
        flipped = self.leftward[which]
        aim[flipped, :ANGLES] = mirrored(aim[flipped, :ANGLES])
        share = np.clip((self.seconds[which] - _STARTS[key]) / (_ENDS[key] - _STARTS[key]), 0.0, 1.0)
        share = 0.5 * (share + smoothstep(share, 0.0, 1.0))
        pose = self.before[which] + share[:, None] * (aim - self.before[which])
        lean = np.clip(self.lean()[which], -0.3, 0.3)[:, None]
        pose[:, [leg + 4 for leg in LEGS]] += pose[:, ANGLES, None] * lean
        pose[:, list(LEGS)] += pose[:, ANGLES + 1, None] * lean
        self.bodies.targets[which] = np.clip(pose[:, :ANGLES], LOW, HIGH)

        reached = share >= 1.0
        self.before[which[reached]] = aim[reached]
        last = reached & (np.append(MOVE_OF, WALKING)[key + 1] != self.move[which])
        self.key[which[reached & ~last]] += 1
        early = self.eager & (self.move[which] == RISE) & self.upright()[which]
        ended = which[last | early]
        up = (self.move[ended] == RISE) & self.upright()[ended]
        self.move[ended[up]] = WALKING
        prone = state["turns"][ended[~up], _CHEST, 2, 1] > 0.6
        self.begin(ended[~up], np.where(prone, RISE, ROLL))
        return ended[up]

    def lean(self) -> FloatArray:
        """How far ahead of the feet the weight is about to be, in leg lengths."""
        state = self.bodies.state
        ahead = state["centre"] + 0.2 * state["velocity"] - state["places"][:, [0, 1, 4, 6]].mean(axis=1)
        left = state["turns"][:, 0, :, 0]
        return (ahead[:, 0] * left[:, 1] - ahead[:, 1] * left[:, 0]) / self.legs
