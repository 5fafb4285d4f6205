"""A plain muscle between two bones, as a mesh of rings to be shaped further. This module needs only NumPy."""

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike

from rlmuscle.arrays import FloatArray
from rlmuscle.character import Character
from rlmuscle.direction import OwnMuscle
from rlmuscle.errors import InputError
from rlmuscle.own.bones import Frame, route, spaced
from rlmuscle.rig.rotations import across, dot, norm, unit

RINGS = 11
# A ring is the rim of a grid of 5 by 3, across the muscle and through it. It starts on the deep face.
RIM = np.array([[0, 1, 2, 3, 4, 4, 4, 3, 2, 1, 0, 0], [0, 0, 0, 0, 0, 1, 2, 2, 2, 2, 2, 1]])
ROUNDING = 0.7  # of the grid's corners; at 1 they would be flat
END_GIRTH = 0.33  # over the belly's
UNDER_SKIN = 0.88  # of the way from the bone to the skin, where the outer face lies
FLATTEST = 1.8  # of a limb, depth over width: a longer ray has run on into the trunk
DETOUR = 1.15  # bones that go this much further than the straight way, as round a collar bone, are cut past
LEAST_STEP = 0.35  # from ring to ring, over the mean

_GRID = np.arange(RINGS * RIM.shape[1]).reshape(RINGS, -1)
_NEXT = np.roll(_GRID, -1, axis=1)
FACES = [
    *np.stack([_GRID[:-1], _NEXT[:-1], _NEXT[1:], _GRID[1:]], axis=-1).reshape(-1, 4).tolist(),
    _GRID[0, ::-1].tolist(),
    _GRID[-1].tolist(),
]
TRIANGLES = np.array([(face[0], *face[at : at + 2]) for face in FACES for at in range(1, len(face) - 1)])


def spindle(
    character: Character,
    name: str,
    origin: str,
    insertion: str,
    side: ArrayLike,
    *,
    reach: tuple[float, float] = (0.85, 0.25),
    width: float = 1.0,
    thickness: float = 1.0,
) -> OwnMuscle:
    """A muscle just under the skin, in the direction `side` from the bones.

    `reach` is the share of each bone that it covers. At a `width` and `thickness` of 1, it fills that side.
    """
    frame = Frame(character)
    first, last = frame.bone(origin, name), frame.bone(insertion, name)
    if first == last:
        raise InputError(f"{origin!r} and {insertion!r} are one bone. Choose two with a joint between them.")
    joints = frame.heads[route(frame.parents, first, last)[1]]
    ends = []
    for bone, joint, share in zip((first, last), joints[[0, -1]], reach, strict=True):
        tips = np.array([frame.heads[bone], frame.tips[bone]])
        ends.append(joint + share * (tips[norm(tips - joint).argmax()] - joint))
    if _length(np.vstack([ends[0], joints])) > DETOUR * norm(joints[-1] - ends[0]):
        joints = joints[-1:]
    axis = spaced(np.vstack([ends[0], joints, ends[1]]), RINGS)
    towards = unit(np.asarray(side, float))
    if norm(across(towards, unit(axis[-1] - axis[0]))) < 0.3:
        raise InputError(f"That side lies along {origin!r} and {insertion!r}. Choose one across them.")

    outward, sideways = _frames(_smoothed(axis, 2), towards)
    room = np.minimum(*(_to_skin(character, axis, sign * sideways) for sign in (1, -1)))
    depth = np.minimum(_to_skin(character, axis, outward), FLATTEST * room)
    # The belly ends at the last joint, and a tendon crosses it.
    fleshy = np.clip(1.1 - norm(ends[1] - joints[-1]) / _length(axis), 0.75, 1.0)
    within = np.minimum(np.linspace(0, 1, RINGS) / fleshy, 1.0)[:, None]
    girth = END_GIRTH + (1 - END_GIRTH) * np.sin(np.pi * within**0.9)
    half_thickness = thickness * girth * np.minimum(0.37 * depth, 0.15 * _length(axis))
    half_width = 0.6 * width * girth * np.minimum(room, 1.5 * depth).clip(max=0.5 * _length(axis))
    top = UNDER_SKIN * depth * (0.55 + 0.45 * girth)
    v, w = RIM / [[2], [1]] - 1
    v, w = v * np.sqrt(1 - ROUNDING * w**2 / 2), w * np.sqrt(1 - ROUNDING * v**2 / 2)
    course = axis + outward * (top - half_thickness)
    for degree in (3, 2, 1):  # as closely as it can follow the bones without bunching up on the inside
        centres = _smoothed(course, degree)
        outward, sideways = _frames(centres, towards)
        rings = (
            centres + v[:, None, None] * half_width * sideways + w[:, None, None] * half_thickness * outward
        )
        steps = np.diff(centres, axis=0)
        if dot(np.diff(rings, axis=1), unit(steps)).min() > LEAST_STEP * norm(steps).mean():
            break
    return OwnMuscle(name, origin, insertion, rings.swapaxes(0, 1).reshape(-1, 3), TRIANGLES, spindle=True)


def _length(line: FloatArray) -> float:
    return float(norm(np.diff(line, axis=0)).sum())


def _smoothed(values: FloatArray, degree: int) -> FloatArray:
    at = np.linspace(0, 1, len(values))
    return polynomial.polyvander(at, degree) @ polynomial.polyfit(at, values, degree)


def _frames(line: FloatArray, towards: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Directions out from the line and across it. One plane holds the first, so a bend does not twist it."""
    tangents = unit(np.gradient(line, axis=0))
    sideways = unit(across(np.cross(towards, unit(line[-1] - line[0])), tangents))
    return np.cross(tangents, sideways), sideways


def _to_skin(character: Character, starts: FloatArray, directions: FloatArray) -> FloatArray:
    """(rays, 1), m, smoothed. A ray that goes far, or out of a hole, counts as the others do."""
    skin = character.skin
    distances = np.full(len(starts), np.nan)
    for ray, (start, direction) in enumerate(zip(starts, directions, strict=True)):
        seen = (skin.vertices - start) @ np.linalg.svd([direction])[2][1:].T
        quadrant = 1 << (seen[:, 0] > 0) | 4 << (seen[:, 1] > 0)
        around = np.bitwise_or.reduce(quadrant[skin.triangles], axis=1) == 15
        corners = skin.vertices[skin.triangles[around]] - start
        shares = dot(np.cross(np.roll(corners, -1, 1), np.roll(corners, -2, 1)), direction)
        pierced = (shares >= 0).all(axis=1) != (shares <= 0).all(axis=1)
        hits = dot(shares, corners @ direction)[pierced] / shares[pierced].sum(axis=1)
        if (hits > 0).any():
            distances[ray] = hits[hits > 0].min()
    usual = np.nanmedian(distances) if np.isfinite(distances).any() else 0.15 * norm(starts[-1] - starts[0])
    distances = np.clip(np.nan_to_num(distances, nan=float(usual)), 0.5 * usual, 1.5 * usual)
    return np.maximum(_smoothed(distances[:, None], 2), 0.4 * usual)
