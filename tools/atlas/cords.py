"""Tendons as polylines, traced along the source meshes."""

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from trimesh import Trimesh
from trimesh.sample import sample_surface

from rlmuscle.anatomy.atlas import face_centre
from rlmuscle.arrays import FloatArray
from rlmuscle.rig.rotations import smoothstep
from tools.atlas.belly import Belly, kept
from tools.atlas.catalogue import Entry
from tools.atlas.sources import Meshes

_STEP = 0.015  # m between the points of a cord
_MERGE = 0.08  # m over which a muscle's cord joins a tendon that it shares


def trace_cords(entry: Entry, belly: Belly, control: FloatArray, meshes: Meshes) -> list[FloatArray]:
    """The cords (points, 3) of origin and insertion, each from the middle of an end face to the bone."""
    starts = [face_centre(control[0]), face_centre(control[-1])]
    cords = [start[None] for start in starts] if entry.guide else _own_tendons(belly, starts)
    if entry.origin_cord:
        cords[0] = np.vstack([starts[0], np.array(entry.origin_cord) / 1000])
    if entry.cord:
        cords[1] = np.vstack([starts[1], np.array(entry.cord) / 1000])
    elif entry.tendon:
        cords[1] = _shared_tendon(meshes[f"{entry.tendon}_r"], starts[1])
    cords[1] = cords[1][np.logical_and.accumulate(cords[1][:, 2] > entry.ends_above / 1000)]
    return cords


def _own_tendons(belly: Belly, starts: list[FloatArray]) -> list[FloatArray]:
    """Centres of the bands of equal surface distance from the belly, beyond either end of it."""
    points = sample_surface(belly.mesh, int(belly.mesh.area / 0.0015**2), seed=0)[0]
    fleshy = kept(points, belly.cuts)
    tree = KDTree(points)
    graph = tree.sparse_distance_matrix(tree, 0.005, output_type="coo_matrix").tocsr()
    distance, _, source = dijkstra(
        graph, indices=np.flatnonzero(fleshy), min_only=True, return_predecessors=True
    )
    nearer_end = KDTree(starts).query(points[source])[1]
    cords = []
    for end, start in enumerate(starts):
        tendon = ~fleshy & np.isfinite(distance) & (nearer_end == end)
        reach = distance[tendon].max(initial=0)
        bands = np.arange(reach - _STEP / 3, _STEP / 2, -_STEP)[::-1]
        centres = [points[tendon & (np.abs(distance - band) < _STEP / 3)].mean(0) for band in bands]
        cords.append(np.array([start, *centres]))
    return cords


def _shared_tendon(mesh: Trimesh, start: FloatArray) -> FloatArray:
    points = sample_surface(mesh, 20_000, seed=0)[0]
    heights = np.arange(min(start[2], mesh.bounds[1, 2]), mesh.bounds[0, 2], -_STEP)
    centres = np.array([points[np.abs(points[:, 2] - height) < _STEP / 2].mean(0) for height in heights])
    return centres + (start - centres[0]) * (1 - smoothstep(start[2] - heights, 0, _MERGE))[:, None]
