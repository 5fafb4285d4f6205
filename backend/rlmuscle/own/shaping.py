"""Turns the mesh of an own muscle into the B-spline volume that the solver takes."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from rlmuscle.anatomy.atlas import rooted
from rlmuscle.anatomy.quality import jacobians, tet_squareness
from rlmuscle.anatomy.unfolding import unfolded
from rlmuscle.anatomy.volume import fit_volume
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Attachment, Muscle
from rlmuscle.direction import OwnMuscle
from rlmuscle.errors import InputError
from rlmuscle.groups import OWN
from rlmuscle.own.fibres import Fibres, trace_fibres
from rlmuscle.own.spindle import RIM, RINGS
from rlmuscle.rig.rotations import across, dot, norm, unit
from rlmuscle.spline import basis

CORD = 0.12  # an end with less than this share of the greatest section is a tendon outside the volume
BELLY = 0.3  # and one with less than this is a tendon within it
FITTED_THICKNESS = 0.015  # m: the fit's tolerances suit a muscle about this thick
ROUNDS = np.geomspace(2.0, 0.05, 8)  # the stiffness of each
_STATIONS = 20
_CHECKED = ((4, 2, 1), (16, 6, 3))


def shape_muscle(muscle: OwnMuscle, course: FloatArray) -> Muscle:
    """The muscle's volume and cords, not yet attached to any segment.

    `course` (points, 3) runs through the bones from the middle of the origin's to that of the insertion's.
    """
    if not (
        len(muscle.triangles) and np.isfinite(muscle.vertices).all() and np.ptp(muscle.vertices, 0).any()
    ):
        raise InputError(f"The muscle {muscle.name!r} has no usable faces. Repair its mesh, or remove it.")
    centre = muscle.vertices.mean(axis=0, dtype=float)
    vertices, course = muscle.vertices - centre, course - centre
    cords: list[FloatArray] = [np.zeros((1, 3))] * 2
    if muscle.spindle:
        control = _from_rings(vertices.reshape(RINGS, -1, 3), course)
    else:
        ends = attachments(vertices, course) if muscle.ends is None else _painted(muscle.name, muscle.ends)
        fibres = trace_fibres(muscle.name, vertices, muscle.triangles.astype(np.int64), ends)
        control, cords = _from_fibres(fibres, course)
    origin, insertion = (Attachment(0, cord + centre) for cord in cords)
    control = _turned_outwards(control, course) + centre
    weights = np.ones((*control.shape[:3], 1))
    shaped = unfolded(rooted(Muscle(muscle.name, OWN, control, weights, (0.0, 1.0), origin, insertion)))
    if not all(tet_squareness(shaped.control, cells).min() > 0 for cells in _CHECKED):
        raise InputError(
            f"The muscle {muscle.name!r} folds over itself. Smooth its sharpest bend, split it in two, or "
            "paint its ends in vertex groups called Origin and Insertion."
        )
    return replace(shaped, belly=_belly(shaped.control))


def attachments(vertices: FloatArray, course: FloatArray) -> FloatArray:
    """(vertices, 2), 1 at either end: far out along the mesh, and nearer one bone than the other."""
    onward = norm(vertices - course[0]) - norm(vertices - course[-1])
    along = vertices @ np.linalg.eigh(np.cov(vertices.T))[1][:, -1]
    onward = onward / 2 + along * np.sign((along - along.mean()) @ onward)
    share = (onward - onward.min()) / max(np.ptp(onward), 1e-12)
    return np.column_stack([1 - share, share])


def _painted(name: str, ends: FloatArray) -> FloatArray:
    if not (ends > 0.5).any(axis=0).all():
        raise InputError(
            f"Paint both the Origin and the Insertion of {name!r}, or remove both vertex groups."
        )
    return (ends > 0.5).astype(float)


def _from_rings(rings: FloatArray, course: FloatArray) -> FloatArray:
    if attachments(rings.mean(axis=1), course)[0, 0] < 0.5:
        rings = rings[::-1]
    grid = np.zeros((RINGS, 5, 3, 3))
    grid[:, RIM[0], RIM[1]] = rings
    between = grid[:, :, [0, 2]].mean(axis=2)
    bow = np.linspace(grid[:, 0, 1] - between[:, 0], grid[:, -1, 1] - between[:, -1], 5, axis=1)
    grid[:, :, 1] = between + bow
    return _through(grid, (8, 5, 3))


def _through(grid: FloatArray, shape: tuple[int, ...]) -> FloatArray:
    """The control points whose volume passes nearest an even grid of points."""
    for axis, count in enumerate(shape):
        fit = np.linalg.pinv(basis(count, np.linspace(0, 1, grid.shape[axis])))
        grid = np.moveaxis(np.tensordot(fit, grid, (1, axis)), 0, axis)
    return grid


def _from_fibres(fibres: Fibres, course: FloatArray) -> tuple[FloatArray, list[FloatArray]]:
    """A slab through the level sets of the fleshy part, fitted to its surface; and the cords beyond it."""
    way, length = fibres.way, fibres.way.max()
    counts, levels = np.histogram(way, 50)
    section = gaussian_filter1d(counts.astype(float), 1.0, mode="nearest")
    # An attached patch has no depth, so much of a blunt end lies on the first or last level.
    fleshy = np.flatnonzero(section > CORD * section[3:-3].max())
    first, last = levels[fleshy[0]], levels[fleshy[-1] + 1]
    inside, kept = (
        (way >= first) & (way <= last),
        (fibres.surface_way >= first) & (fibres.surface_way <= last),
    )
    points, normals, cords = [fibres.surface[kept]], [fibres.normals[kept]], []
    depth = fibres.volume / len(way) * len(fibres.surface) / fibres.area  # of a slice as dense as the surface
    for cut, end, sign in ((first, 0.0, -1), (last, length, 1)):
        cap = (np.abs(way - cut) < depth / 2) & (levels[0] < cut < length)
        points.append(fibres.points[cap])
        normals.append(sign * fibres.direction[cap])
        stops = np.linspace(cut, end, 1 + round(abs(end - cut) / (0.06 * length)))
        cords.append(_near(fibres.surface_way, stops, 0.02 * length) @ fibres.surface)

    slab = _slab(fibres.points[inside], way[inside], course)
    scale = FITTED_THICKNESS / (2 * fibres.volume / fibres.area)
    scale = np.clip(scale, 0.1 / (last - first), 0.5 / (last - first))
    volume = fibres.volume * inside.mean() * scale**3
    fitted = fit_volume(
        scale * slab, scale * np.vstack(points), np.vstack(normals), volume, fan=True, stiffness=ROUNDS
    )
    return fitted / scale, cords


def _near(way: FloatArray, stations: FloatArray, width: float) -> FloatArray:
    """(stations, samples): weights for the mean of the samples about each station."""
    apart = np.square((way - stations[:, None]) / width)
    shares = np.exp(apart.min(axis=1, keepdims=True) - apart)
    return shares / shares.sum(axis=1, keepdims=True)


def _slab(points: FloatArray, way: FloatArray, course: FloatArray) -> FloatArray:
    """Control points of a slab whose sections lie on the level sets, curved as they are."""
    stations, step = np.linspace(way.min(), way.max(), _STATIONS, retstep=True)
    shares = _near(way, stations, 1.2 * step)
    # A line through each neighbourhood, and not its mean, so that the ends do not shrink inwards.
    apart = way - (shares @ way)[:, None]
    tangents = (shares * apart) @ points / (shares * apart**2).sum(axis=1, keepdims=True)
    centres = shares @ points + tangents * (stations - shares @ way)[:, None]
    offsets = points - np.column_stack([np.interp(way, stations, column) for column in centres.T])
    tangents = unit(gaussian_filter1d(tangents, 1.5, 0))

    # The width follows the flat side of a flat section, and goes around the limb where the section is round.
    spread = (shares @ (offsets[:, :, None] * offsets[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
    around = unit(np.cross(tangents, _outwards(centres, course)))
    preference = spread / np.trace(spread, axis1=1, axis2=2)[:, None, None]
    preference = gaussian_filter1d(preference + 0.3 * around[:, :, None] * around[:, None], 3.0, 0)
    flatten = np.eye(3) - tangents[:, :, None] * tangents[:, None]
    sideways = np.linalg.eigh(flatten @ preference @ flatten)[1][..., -1]
    sideways[1:] *= np.cumprod(np.sign(dot(sideways[1:], sideways[:-1])))[:, None]

    middle, thickness, v = np.empty((_STATIONS, 9, 3)), np.empty(_STATIONS), np.linspace(-1, 1, 9)
    for station, (share, side, normal) in enumerate(
        zip(shares, sideways, np.cross(tangents, sideways), strict=True)
    ):
        powers = np.vander(offsets @ side / np.sqrt(3 * share @ (offsets @ side) ** 2), 3)
        weighted = powers.T * share
        curve = np.linalg.solve(weighted @ powers + np.diag([0.05, 0, 0]), weighted @ offsets)
        middle[station] = centres[station] + np.vander(v, 3) @ curve
        thickness[station] = np.sqrt(12 * share @ ((offsets - powers @ curve) @ normal) ** 2)
    normal = unit(np.cross(np.gradient(middle, axis=0), np.gradient(middle, axis=1)))
    offset = unit(gaussian_filter1d(gaussian_filter1d(normal, 2, 0), 2, 1)) * thickness[:, None, None] / 2
    wide = norm(np.diff(middle, axis=1)).sum(axis=1).max() > 0.5 * np.ptp(way)
    return _through(np.stack([middle - offset, middle, middle + offset], 2), (7, 7, 3) if wide else (9, 5, 3))


def _outwards(points: FloatArray, course: FloatArray) -> FloatArray:
    return unit(points - course[KDTree(course).query(points)[1]])


def _turned_outwards(control: FloatArray, course: FloatArray) -> FloatArray:
    """The same volume, right-handed, with its last face away from the bones."""
    along = unit(control[-1] - control[0]).mean(axis=(0, 1))
    outward = across(_outwards(control.mean(axis=2), course), unit(along))
    if dot(control[:, :, -1] - control[:, :, 0], outward).sum() < 0:
        control = control[:, :, ::-1]
    return control if np.linalg.det(jacobians(control, (9, 5, 3))).sum() > 0 else control[:, ::-1]


def _belly(control: FloatArray) -> tuple[float, float]:
    slopes = jacobians(control, (41, 5, 3))
    section = norm(np.cross(slopes[..., 1, :], slopes[..., 2, :])).mean(axis=(1, 2))
    fleshy = np.flatnonzero(section > BELLY * section.max()) / 40
    return min(float(fleshy[0]), 0.3), max(float(fleshy[-1]), 0.7)
