"""A rigged character as a walker, and a walker's motion back on the character's own bones."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rlmuscle.anatomy import measure_height, measure_mass
from rlmuscle.arrays import FloatArray
from rlmuscle.character import Animation, Character
from rlmuscle.crowd.build import BMI, Build
from rlmuscle.crowd.party import Party
from rlmuscle.rig import Rig, animate, map_rig
from rlmuscle.rig.animating import footing
from rlmuscle.rig.posing import pose
from rlmuscle.rig.resizing import resized
from rlmuscle.rig.retargeting import FEET, TOES
from rlmuscle.rig.rotations import about
from rlmuscle.skeleton import INDEX, SEGMENTS, SIDES, Motion

HEIGHTS = (1.3, 2.0)  # m, of the bodies that are simulated; others walk as a scale model
BODY_MASS_INDEX = (15.0, 45.0)
UPPER_BODY = (0.8, 1.15)  # leg lengths from the hips to the crown
FINGER_CURL = 0.3  # rad, at each joint
FOOT = (0.17, 0.265)  # leg lengths from the ankle to the end of the toes
_ABOVE_HIPS = [
    index
    for index, name in enumerate(SEGMENTS)
    if not name.startswith(("pelvis", "thigh", "shin", "foot", "toes"))
]


@dataclass(frozen=True)
class Stroller:
    character: Character
    rig: Rig
    build: Build
    scale: float  # simulated metres in one of the scene's
    tempo: float  # simulated seconds in a real one; by Froude's law, also simulated speed over real speed
    mass: float  # kg, real

    @classmethod
    def of(
        cls,
        character: Character,
        mapping: Mapping[str, str] | None = None,
        height: float | None = None,
        mass: float | None = None,
    ) -> "Stroller":
        """Its real `height` (m) and `mass` (kg) are measured on the character unless they are given."""
        rig = map_rig(character, mapping)
        seen = measure_height(rig.figure)
        height = height or seen
        if mass is None:
            still = Motion.at_rest(rig.figure.skeleton, 1, 1.0)
            mass = measure_mass(resized(rig.figure, still, height / seen)[0])
        feet = footing(rig)
        build = _tamed(Build.of(rig.figure.skeleton, feet.depth, BMI), feet.bending_toes)
        tall = build.height * height / seen
        simulated = float(np.clip(tall, *HEIGHTS))
        index = np.clip(mass / height**2 * simulated / tall, *BODY_MASS_INDEX)
        scale = simulated / build.height
        build = replace(build.scaled(scale), mass=float(index * simulated**2))
        return cls(character, rig, build, scale, float(np.sqrt(simulated / tall)), mass)

    def animation(self, party: Party, index: int, fps: float) -> Animation:
        """What a walker of this build has done, at the scene's size and in real time."""
        motion = party.motion(index, fps / self.tempo)
        turns = dict(zip(SEGMENTS, motion.rotation.swapaxes(0, 1), strict=True))
        posed = pose(self.rig.figure.skeleton, turns, motion.position[:, 0] / self.scale, fps)
        animation = animate(self.character, self.rig, posed)
        self._relax_fingers(animation.transforms)
        return animation

    def _relax_fingers(self, transforms: FloatArray) -> None:
        """Rest poses hold them straight."""
        for side, digits in zip(SIDES, self.rig.digits, strict=True):
            closing = about(-self.rig.figure.skeleton.orientation[INDEX[f"hand.{side}"], :, 0], FINGER_CURL)
            for finger in digits[1:]:
                for joint, bone in list(enumerate(finger))[:-4:-1]:
                    head, bend = self.character.armature.heads[bone], np.eye(4)
                    bend[:3, :3], bend[:3, 3] = closing, head - closing @ head
                    moved = list(finger[joint:])
                    hand = transforms[:, finger[joint], None].copy()
                    transforms[:, moved] = hand @ bend @ np.linalg.inv(hand) @ transforms[:, moved]


def _tamed(build: Build, bending_toes: bool) -> Build:
    """A cartoon keeps its legs, but balances a human upper body on them, and rolls off human feet."""
    offsets, spans = build.offsets.copy(), build.spans.copy()
    upper = build.height - build.skeleton.joints[0, 2]
    shrink = np.clip(upper / build.leg, *UPPER_BODY) * build.leg / upper
    offsets[_ABOVE_HIPS] *= shrink
    spans[[0, *_ABOVE_HIPS]] *= shrink
    length = -(offsets[TOES, 1] + spans[TOES, 1])
    ball = np.clip(-offsets[TOES, 1] / length, 0.6 if bending_toes else 0.82, 0.85) * length
    fit = np.clip(length / build.leg, *FOOT) * build.leg / length
    offsets[TOES, 1], spans[TOES, 1] = -fit * ball, fit * (ball - length)
    spans[FEET] = offsets[TOES]
    return replace(build, offsets=offsets, spans=spans)
