"""The reference skin: a fitted surface with the arms lifted clear of the chest, and its weights."""

from collections.abc import Callable
from functools import partial

import igl
import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree
from trimesh import Trimesh

from rlmuscle.anatomy.atlas import Atlas, Cage
from rlmuscle.anatomy.mirror import other_side
from rlmuscle.anatomy.quality import lattice_points, lattice_surface
from rlmuscle.arrays import BoolArray, FloatArray, IntArray
from rlmuscle.rig.rotations import smoothstep
from rlmuscle.skeleton import INDEX, Skeleton
from tools.atlas.surfaces import Grid, even_cage, fit_cage, mirrored, with_left

_PITCH = 0.003
_HALF_TRIANGLES = 4800
_CELLS = (24, 12, 2)
_CROTCH = 0.8  # m; below it the thighs are kept apart
_MIDRIFF = np.array([0.0, -0.11, 1.08])
_GROIN = np.array([0.0, -0.07, 0.80])
_ARM = [INDEX[f"{name}.R"] for name in ("upper_arm", "forearm", "hand")]


def fit_skin(source: Trimesh, hanging: Atlas, lifted: Atlas) -> Cage:
    """The skin of `lifted`, which is `hanging` with each arm turned as a whole about its shoulder."""
    surfaces, weights = _anatomy(lifted)
    points = np.vstack([mesh.vertices for mesh in surfaces])
    low = np.array([points[:, 0].min() - 0.02, *source.bounds[0, 1:]])
    grid = Grid.around(np.array([low, source.bounds[1] * (0, 1, 1)]), _PITCH)
    shoulder = hanging.skeleton.joints[_ARM[0]] / _PITCH - grid.first
    lowering = hanging.skeleton.orientation[_ARM[0]] @ lifted.skeleton.orientation[_ARM[0]].T

    trunk, arm = _cut_at_shoulder(source, hanging, grid)
    raised = ndimage.affine_transform(arm, lowering, shoulder - lowering @ shoulder, order=1)
    density = np.minimum(trunk + raised, 1)
    flesh = grid.shell(surfaces)
    _redraw(density, flesh, _MIDRIFF / _PITCH - grid.first, 0.26, _midriff)
    _redraw(density, flesh, shoulder + np.array([0, 0, -0.06]) / _PITCH, 0.19, _armpit)
    _redraw(density, flesh, _GROIN / _PITCH - grid.first, 0.11, _groin)
    density[-grid.first[0] - 1 :, :, : int(_CROTCH / _PITCH) - grid.first[2]] = 0
    half = grid.contour(ndimage.gaussian_filter(density, 0.9), right_half=True)

    cage, image = mirrored(even_cage(half, _HALF_TRIANGLES, partial(_magnify_detail, lifted.skeleton)))
    vertices, triangles = fit_cage(cage, with_left(half), image)
    smooth = _diffuse(weights[KDTree(points).query(vertices, 8)[1]].mean(1), vertices, triangles)
    return Cage(vertices, triangles, (smooth + other_side(smooth[image])) / 2)


def _anatomy(atlas: Atlas) -> tuple[list[Trimesh], FloatArray]:
    """The surfaces of bones and muscles, and the weights of all their vertices."""
    parts = [atlas.bones.subdivided()] + [
        (
            lattice_points(muscle.control, _CELLS),
            lattice_surface(_CELLS),
            lattice_points(muscle.weights, _CELLS),
        )
        for muscle in atlas.muscles
    ]
    return [Trimesh(*part[:2], process=False) for part in parts], np.vstack([part[2] for part in parts])


def _cut_at_shoulder(source: Trimesh, atlas: Atlas, grid: Grid) -> tuple[FloatArray, FloatArray]:
    """Densities of the trunk and the right arm. A voxel goes with the nearest muscle or bone."""
    surfaces, weights = _anatomy(atlas)
    shell = grid.shell([source])
    solid = ndimage.binary_fill_holes(np.pad(shell, ((0, 1), (0, 0), (0, 0)), constant_values=True))[:-1]
    nearest = KDTree(np.vstack([mesh.vertices for mesh in surfaces])).query(grid.centres(solid), eps=0.2)[1]
    arm = np.zeros_like(solid)
    arm[solid] = weights[:, _ARM].sum(1)[nearest] > 0.5
    density = solid - np.float32(0.5) * shell
    return density * ~arm, density * arm


def _redraw(
    density: FloatArray,
    flesh: BoolArray,
    centre: FloatArray,
    radius: float,
    shape: Callable[[BoolArray, FloatArray], BoolArray],
) -> None:
    """Replaces the density within `radius` (m) of a voxel by a smoothed `shape(solid, distance to flesh)`."""
    reach = int(radius / _PITCH) + 20
    box = tuple(
        slice(max(int(at) - reach, 0), min(int(at) + reach, size))
        for at, size in zip(centre, density.shape, strict=True)
    )
    solid = shape(density[box] > 0.5, _distance_to(flesh[box]))
    fresh = 1 - smoothstep(
        np.linalg.norm(np.moveaxis(np.mgrid[box], 0, -1) - centre, axis=-1) * _PITCH, 0.7 * radius, radius
    )
    density[box] += fresh * (ndimage.gaussian_filter(solid.astype(np.float32), 4) - density[box])


def _distance_to(voxels: BoolArray) -> FloatArray:
    return ndimage.distance_transform_edt(~voxels, sampling=_PITCH)


def _armpit(solid: BoolArray, to_flesh: FloatArray) -> BoolArray:
    """Drops the slivers left by the cut, covers the posed muscles, and bridges the hollows between them."""
    core = _distance_to(~solid) > 0.018
    covered = (_distance_to(core) < 0.018) | (to_flesh < 0.011)
    return _distance_to(_distance_to(covered) > 0.04) > 0.04


def _midriff(solid: BoolArray, to_flesh: FloatArray) -> BoolArray:
    """Takes away the roll that the source has under its chest."""
    return (_distance_to(~solid) > 0.02) | (solid & (to_flesh < 0.011))


def _groin(solid: BoolArray, to_flesh: FloatArray) -> BoolArray:
    """Leaves the figure smooth, like a mannequin."""
    core = _distance_to(~solid) > 0.033
    return ndimage.gaussian_filter(solid & (_distance_to(core) < 0.034), 6, output=float) > 0.5


def _magnify_detail(skeleton: Skeleton, points: FloatArray) -> FloatArray:
    """Enlarges hand, foot and face, so that they get smaller triangles."""
    face = skeleton.joints[INDEX["head"]] + (0, -0.07, 0.02)
    larger = points.copy()
    for centre, radius, gain in (
        (skeleton.tips[INDEX["hand.R"]], 0.1, 1.3),
        (skeleton.tips[INDEX["toes.R"]], 0.07, 0.8),
        (face, 0.1, 1.2),
    ):
        distance = np.linalg.norm(points - centre, axis=1, keepdims=True)
        larger += gain * (points - centre) * np.minimum(1, radius / distance)
    return larger


def _diffuse(weights: FloatArray, vertices: FloatArray, triangles: IntArray) -> FloatArray:
    """Spreads weights over about 2 cm of skin."""
    edges = igl.adjacency_matrix(triangles).astype(float)
    mass = igl.massmatrix(vertices, triangles)
    laplacian = (sparse.diags(np.ravel(edges.sum(1))) - edges) / np.sqrt(3)
    smooth = spsolve((mass + 0.016**2 * laplacian).tocsc(), mass @ weights)
    smooth = np.maximum(smooth - 0.01, 0)
    return smooth / smooth.sum(1, keepdims=True)
