"""The fleshy part of a source muscle as point samples, and a first unfolded volume inside it."""

from dataclasses import dataclass

import igl
import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree
from trimesh import Trimesh
from trimesh.sample import sample_surface

from rlmuscle.arrays import BoolArray, FloatArray
from rlmuscle.rig.rotations import unit
from rlmuscle.spline import basis
from tools.atlas.catalogue import Entry

Plane = tuple[FloatArray, FloatArray]  # a point in m, and the unit normal towards the side that is kept
_TENDON_AREA = 0.1  # an end thinner than this share of the greatest cross-section is tendon...
_TENDON_LENGTH = 0.025  # ...if it is at least this long, m


@dataclass(frozen=True)
class Belly:
    mesh: Trimesh  # the whole source, tendons included
    cuts: tuple[Plane, ...]
    points: FloatArray  # (samples, 3), m, evenly on the surface, cut faces included
    normals: FloatArray  # (samples, 3)
    on_cut: BoolArray  # (samples,)
    interior: FloatArray  # (samples, 3), m, evenly inside
    volume: float  # m3


def kept(points: FloatArray, cuts: tuple[Plane, ...]) -> BoolArray:
    keep = np.ones(len(points), bool)
    for point, normal in cuts:
        keep &= (points - point) @ normal > -1e-9
    return keep


def sample_belly(entry: Entry, mesh: Trimesh) -> Belly:
    """Cuts the tendons off a source mesh and samples what is left."""
    random = np.random.default_rng(0)
    cuts = tuple((np.array(point) / 1000, unit(np.array(normal, float))) for point, normal in entry.keep)

    def inside(points: FloatArray) -> FloatArray:
        return points[igl.fast_winding_number(mesh.vertices, mesh.faces, points) > 0.5]

    axes = _principal_axes(np.asarray(mesh.vertices))
    local = mesh.vertices @ axes.T
    whole = inside(random.uniform(local.min(0), local.max(0), (100_000, 3)) @ axes)
    if not entry.guide:
        cuts += _tendon_cuts(whole[kept(whole, cuts)], np.array(entry.runs))
    interior = whole[kept(whole, cuts)]

    count, reach = 8000, mesh.scale
    points, faces = sample_surface(mesh, count, seed=0)[:2]
    normals, spacing = mesh.face_normals[faces], np.sqrt(mesh.area / count)
    for point, normal in cuts:
        steps = np.arange(-reach / 2, reach / 2, spacing)
        centre = mesh.bounds.mean(0) - normal * ((mesh.bounds.mean(0) - point) @ normal)
        plane = (
            centre + np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2) @ np.linalg.svd([normal])[2][1:]
        )
        cap = inside(plane)
        points, normals = np.vstack([points, cap]), np.vstack([normals, np.tile(-normal, (len(cap), 1))])
    keep = kept(points, cuts)
    volume = abs(mesh.volume) * len(interior) / len(whole)
    return Belly(mesh, cuts, points[keep], normals[keep], np.flatnonzero(keep) >= count, interior, volume)


def first_volume(entry: Entry, belly: Belly, core: FloatArray) -> FloatArray:
    """Control points of a plain slab through the belly. `core` (points, 3) is the line it lies around."""
    middle, thickness = _sheet(entry, belly) if entry.guide else _strap(entry, belly, core)
    normal = np.cross(np.gradient(middle, axis=0), np.gradient(middle, axis=1))
    outward = middle - core[KDTree(core).query(middle)[1]]
    if np.sum(normal * unit(outward)) < 0:
        middle, normal = middle[:, ::-1], -normal[:, ::-1]
    offset = unit(gaussian_filter1d(gaussian_filter1d(unit(normal), 2, 0), 2, 1)) * thickness
    slab = np.stack([middle - offset / 2, middle, middle + offset / 2], 2)
    length, width = (np.linalg.norm(np.diff(middle, axis=axis), axis=2).sum(axis).max() for axis in (0, 1))
    counts = int(np.clip(5 + length / 0.04, 6, 14)), int(np.clip(4 + width / 0.03, 5, 11))
    for axis, count in enumerate(counts):
        fit = np.linalg.pinv(basis(count, np.linspace(0, 1, slab.shape[axis])))
        slab = np.moveaxis(np.tensordot(fit, slab, (1, axis)), 0, axis)
    return slab


def _principal_axes(points: FloatArray) -> FloatArray:
    return np.linalg.eigh(np.cov(points.T))[1].T[::-1]


def _fibre_axis(points: FloatArray, runs: FloatArray) -> FloatArray:
    axis = _principal_axes(points)[0]
    return axis * np.sign(axis @ runs)


def _tendon_cuts(interior: FloatArray, runs: FloatArray) -> tuple[Plane, ...]:
    axis = _fibre_axis(interior, runs)
    counts, stations = np.histogram(interior @ axis, 60)
    area = gaussian_filter1d(counts.astype(float), 1)
    fleshy = np.flatnonzero(area > _TENDON_AREA * area.max())
    ends = ((stations[fleshy[0]], stations[0], 1), (stations[fleshy[-1] + 1], stations[-1], -1))
    return tuple((axis * cut, axis * sign) for cut, tip, sign in ends if abs(tip - cut) > _TENDON_LENGTH)


def _strap(entry: Entry, belly: Belly, core: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The middle surface (u, v, 3) and thickness (u, 1, 1) of a strap, from slices across its long axis."""
    points = belly.interior
    axis = _fibre_axis(points, np.array(entry.runs))
    station = points @ axis
    stations = np.linspace(np.quantile(station, 0.002), np.quantile(station, 0.998), 24)
    share = np.exp(-(((station - stations[:, None]) / (1.5 * (stations[1] - stations[0]))) ** 2))
    share /= share.sum(1, keepdims=True)
    centres = share @ points
    centres += np.outer(stations - centres @ axis, axis)
    tangents = unit(gaussian_filter1d(np.gradient(centres, axis=0), 2, 0))
    offsets = points - np.column_stack([np.interp(station, stations, column) for column in centres.T])
    spread = np.einsum("sp,pi,pj->sij", share, offsets, offsets, optimize=True)
    flatten = np.eye(3) - tangents[:, :, None] * tangents[:, None]
    spread = flatten @ spread @ flatten
    # Width follows the flat side of a flat slice, and goes around the limb where the slice is round.
    around = unit(np.cross(tangents, centres - core[KDTree(core).query(centres)[1]]))
    shape = spread / np.trace(spread, axis1=1, axis2=2)[:, None, None]
    preference = gaussian_filter1d(shape + 0.35 * around[:, :, None] * around[:, None], 5, 0)
    across = np.linalg.eigh(flatten @ preference @ flatten)[1][..., -1]
    across[1:] *= np.cumprod(np.sign((across[1:] * across[:-1]).sum(1)))[:, None]
    width, thickness = (
        np.sqrt(12 * np.einsum("si,sij,sj->s", direction, spread, direction))[:, None, None]
        for direction in (across, np.cross(tangents, across))
    )
    middle = centres[:, None] + across[:, None] * width * np.linspace(-0.5, 0.5, 16)[:, None]
    return middle, np.maximum(thickness, 0.002)


def _sheet(entry: Entry, belly: Belly) -> tuple[FloatArray, FloatArray]:
    """The middle surface and thickness of a sheet, from the catalogue's guide."""
    middle = np.array(entry.guide) / 1000
    for axis in (0, 1):
        count = middle.shape[axis]
        curve = make_interp_spline(np.linspace(0, 1, count), middle, min(2, count - 1), axis=axis)
        middle = curve(np.linspace(0, 1, 24))
    normal = np.cross(np.gradient(middle, axis=0), np.gradient(middle, axis=1))
    return middle, np.array(belly.volume / np.linalg.norm(normal, axis=2).sum())
