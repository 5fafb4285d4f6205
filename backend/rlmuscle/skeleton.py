"""The canonical skeleton that every rig is mapped to, and its poses.

A segment is named for the body part, and its joint is where it hangs from its parent. In the *neutral
pose* the body stands upright on flat feet, facing -Y with its left at +X; thighs, shins, upper arms,
forearms and hands point straight down, knees and elbows hinge about X, and the palms face forward.
The forearm turns with the elbow's hinge, so pronation belongs to the hand.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.character import Item
from rlmuscle.errors import InputError

_TRUNK = {"pelvis": None, "lumbar": "pelvis", "thorax": "lumbar", "neck": "thorax", "head": "neck"}
_LIMBS = {
    "clavicle": "thorax",
    "upper_arm": "clavicle",
    "forearm": "upper_arm",
    "hand": "forearm",
    "thigh": "pelvis",
    "shin": "thigh",
    "foot": "shin",
    "toes": "foot",
}
SIDES = ("L", "R")


def sided(segment: str, side: str) -> str:
    """The name of a segment on one side of the body; trunk segments have no side."""
    return segment if segment in _TRUNK else f"{segment}.{side}"


_PARENT_NAMES = _TRUNK | {
    sided(name, side): sided(parent, side) for side in SIDES for name, parent in _LIMBS.items()
}
SEGMENTS = tuple(_PARENT_NAMES)
INDEX = {name: index for index, name in enumerate(SEGMENTS)}
PARENTS = tuple(-1 if parent is None else INDEX[parent] for parent in _PARENT_NAMES.values())


@dataclass(frozen=True)
class Skeleton:
    """The canonical segments of one body in its rest pose.

    The pelvis's joint is midway between the hips. A segment's tip is the next joint along its chain, or
    the crown of the head, the middle knuckle, or the end of the toes.
    """

    joints: FloatArray  # (segments, 3), m
    tips: FloatArray  # (segments, 3), m
    orientation: FloatArray  # (segments, 3, 3), turns each segment from the neutral pose to the rest pose
    names: tuple[str, ...] = SEGMENTS  # the flesh takes other skeletons too
    parents: tuple[int, ...] = PARENTS  # each before its children; -1 for the first segment, the root


@dataclass(frozen=True)
class Figure:
    """A character's skin on the canonical skeleton, at rest. Vertices keep the character's order."""

    skeleton: Skeleton
    vertices: FloatArray  # (vertices, 3), m
    triangles: IntArray  # (triangles, 3), without those of props
    weights: FloatArray  # (vertices, segments); a row sums to 1, or to 0 on props and where no bone moves it


@dataclass(frozen=True)
class Motion:
    """Poses of the canonical skeleton. Gravity acts along -Z.

    A rest point `p` of segment `s` moves to `position[f, s] + rotation[f, s] @ (p - joints[s])`.
    """

    fps: float
    position: FloatArray  # (frames, segments, 3), m, of each joint
    rotation: FloatArray  # (frames, segments, 3, 3), from the rest pose

    @property
    def frames(self) -> int:
        return len(self.position)

    @classmethod
    def at_rest(cls, skeleton: Skeleton, frames: int, fps: float) -> "Motion":
        """The rest pose, held."""
        return cls(
            fps,
            np.tile(skeleton.joints, (frames, 1, 1)),
            np.tile(np.eye(3), (frames, len(skeleton.joints), 1, 1)),
        )


MAX_LOAD = 10.0  # body masses


def check_load(name: str, mass: FloatArray, body_mass: float, first_frame: int = 0) -> None:
    """Refuse kilograms (frames,) that are negative, absurd or not numbers."""
    wrong = np.flatnonzero(~((mass >= 0.0) & (mass <= MAX_LOAD * body_mass)))
    if len(wrong):
        raise InputError(
            f"The load on '{name}' is {mass[wrong[0]]:g} kg at frame {first_frame + wrong[0]}. "
            f"Give 0 to {MAX_LOAD * body_mass:.0f} kg."
        )


@dataclass(frozen=True)
class Burden:
    """A point mass that a segment carries. Each array has a row for every frame, or one for all."""

    segment: str
    mass: FloatArray  # (frames,), kg
    place: FloatArray | None = None  # (frames, 3), m, in the rest pose; by default the segment's middle


@dataclass(frozen=True)
class Conditions:
    """What the control stage must know of a motion besides its poses."""

    burdens: tuple[Burden, ...] = ()
    support: str = "auto"  # one of the choices of `Settings.support`
    supports: tuple[Item, ...] = ()  # objects that the body may rest on or hold on to
    curl: FloatArray | None = (
        None  # (frames, sides, 2), rad from rest, along a mean finger and along the thumb
    )

    @classmethod
    def carrying(cls, loads: Mapping[str, float]) -> "Conditions":
        """Constant kilograms on named segments."""
        return cls(tuple(Burden(name, np.array([mass], float)) for name, mass in loads.items()))
