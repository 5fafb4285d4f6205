"""The joint axes of the muscle-driven body, numbered as MuJoCo numbers its degrees of freedom.

Every joint is a ball, so the body can take any pose of the animator's. Its axes are the child segment's,
in the neutral pose. Muscles drive the axes that they drive in people; the others, such as a knee's
sideways bend, are held by bone and ligament, and follow the animation as the pelvis does.
"""

from collections.abc import Iterator

import numpy as np

from rlmuscle.skeleton import INDEX, PARENTS, SEGMENTS

_DRIVEN_AXES = {
    "lumbar": "xyz",
    "thorax": "xyz",
    "neck": "xyz",
    "head": "xyz",
    "clavicle": "yz",
    "upper_arm": "xyz",
    "forearm": "x",
    "hand": "xyz",
    "thigh": "xyz",
    "shin": "x",
    "foot": "xy",
    "toes": "x",
}


def part(name: str) -> str:
    """A segment's or muscle's name without its side."""
    return name.partition(".")[0]


def lineage(segment: int) -> list[int]:
    """The segments from the pelvis down to this one."""
    return [] if segment < 0 else [*lineage(PARENTS[segment]), segment]


def _depth_first(segment: int) -> Iterator[int]:
    yield segment
    for child, parent in enumerate(PARENTS):
        if parent == segment:
            yield from _depth_first(child)


CHAIN = tuple(_depth_first(0))  # segments in the order of MuJoCo's bodies
JOINTS = CHAIN[1:]  # a joint is named for its child segment
ROOT_DOFS = 6
DOFS = ROOT_DOFS + 3 * len(JOINTS)
AXES = tuple((segment, axis) for segment in JOINTS for axis in _DRIVEN_AXES[part(SEGMENTS[segment])])
AXIS_NAMES = tuple(f"{SEGMENTS[segment]}:{axis}" for segment, axis in AXES)
AXIS_KINDS = tuple(f"{part(SEGMENTS[segment])}:{axis}" for segment, axis in AXES)


def dof(segment: int, axis: str) -> int:
    """MuJoCo's index of one axis of a joint."""
    return ROOT_DOFS + 3 * JOINTS.index(segment) + "xyz".index(axis)


def link(name: str) -> int:
    """MuJoCo's index of a segment's body; 0 is the world."""
    return 1 + CHAIN.index(INDEX[name])


DRIVEN = np.array([dof(segment, axis) for segment, axis in AXES])
GUIDED = np.setdiff1d(np.arange(DOFS), DRIVEN)
