"""A rigged character as a walker, and a walker's motion back on the character's own bones."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rlmuscle.anatomy import measure_height, measure_mass
from rlmuscle.character import Animation, Character
from rlmuscle.crowd.build import BMI, Build
from rlmuscle.crowd.party import Party
from rlmuscle.rig import Rig, animate, map_rig
from rlmuscle.rig.animating import footing
from rlmuscle.rig.posing import pose
from rlmuscle.rig.resizing import resized
from rlmuscle.rig.retargeting import FEET, TOES
from rlmuscle.skeleton import SEGMENTS, Motion

HEIGHTS = (1.3, 2.0)  # m, of the bodies that are simulated; others walk as a scale model
BODY_MASS_INDEX = (15.0, 45.0)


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
        simulated = float(np.clip(height, *HEIGHTS))
        if mass is None:
            still = Motion.at_rest(rig.figure.skeleton, 1, 1.0)
            mass = measure_mass(resized(rig.figure, still, height / seen)[0])
        feet = footing(rig)
        build = Build.of(rig.figure.skeleton, feet.depth, BMI)
        if not feet.bending_toes:  # it rolls off the front of its stiff feet
            build.offsets[TOES, 1] += 0.5 * build.spans[TOES, 1]
            build.spans[FEET] = build.offsets[TOES]
            build.spans[TOES] *= 0.5
        index = np.clip(mass * (simulated / height) ** 3 / simulated**2, *BODY_MASS_INDEX)
        build = replace(build.scaled(simulated / seen), mass=float(index * simulated**2))
        return cls(character, rig, build, simulated / seen, float(np.sqrt(simulated / height)), mass)

    def animation(self, party: Party, index: int, fps: float) -> Animation:
        """What a walker of this build has done, at the scene's size and in real time."""
        motion = party.motion(index, fps / self.tempo)
        turns = dict(zip(SEGMENTS, motion.rotation.swapaxes(0, 1), strict=True))
        posed = pose(self.rig.figure.skeleton, turns, motion.position[:, 0] / self.scale, fps)
        return animate(self.character, self.rig, posed)
