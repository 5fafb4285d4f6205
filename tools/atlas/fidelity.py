"""How closely an atlas's bellies follow their source meshes: `python -m tools.atlas.fidelity DATA_DIR`."""

import argparse
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

import igl
import numpy as np
from scipy.spatial import KDTree

from rlmuscle.anatomy.atlas import Atlas, load_atlas
from rlmuscle.anatomy.quality import lattice_points, lattice_surface
from rlmuscle.arrays import BoolArray, FloatArray
from tools.atlas.belly import Belly, kept, sample_belly
from tools.atlas.build import in_source_pose
from tools.atlas.catalogue import CATALOGUE, Entry
from tools.atlas.sources import load_meshes, measure_skeleton

_CELLS = (32, 16, 4)
_INTERIOR_SAMPLES = 3000


@dataclass(frozen=True)
class Source:
    entry: Entry
    belly: Belly
    shared_surface: BoolArray  # which of the belly's points lie inside another source or a bone
    shared_interior: FloatArray  # (samples, 3), m, those of its first `_INTERIOR_SAMPLES` inner points


def atlas_figures(data_dir: Path) -> dict[str, float]:
    """The shipped atlas against its sources, where those do not overlap each other or a bone."""
    distance, volume = np.array(list(errors(load_atlas(), *load_sources(data_dir)).values())).T
    return {
        "atlas_within_tolerance": float(np.mean((distance <= 0.0015) & (np.abs(volume - 1) <= 0.1))),
        "atlas_distance_mm_median": 1000 * float(np.median(distance)),
        "atlas_distance_mm_max": 1000 * float(distance.max()),
        "atlas_volume_ratio_median": float(np.median(volume)),
        "atlas_volume_ratio_min": float(volume.min()),
        "atlas_volume_ratio_max": float(volume.max()),
    }


def load_sources(data_dir: Path, only: Container[str] | None = None) -> tuple[list[Source], FloatArray]:
    """All sources, or `only` the named ones, and where their pelvis is."""
    meshes, bones = load_meshes(data_dir, "muscles", "trunk_supplement"), load_meshes(data_dir, "bones")
    entries = [
        entry for region in CATALOGUE.values() for entry in region if only is None or entry.name in only
    ]
    bellies = [sample_belly(entry, meshes[entry.mesh]) for entry in entries]
    solids = [(belly.mesh, belly.cuts) for belly in bellies] + [(bone, ()) for bone in bones.values()]
    samples = [np.vstack([belly.points, belly.interior[:_INTERIOR_SAMPLES]]) for belly in bellies]
    points, owner = np.vstack(samples), np.repeat(np.arange(len(samples)), list(map(len, samples)))
    shared = np.zeros(len(points), bool)
    for index, (mesh, cuts) in enumerate(solids):
        near = np.flatnonzero((points[:, 2] > mesh.bounds[0, 2]) & (points[:, 2] < mesh.bounds[1, 2]))
        near = near[np.all((points[near] > mesh.bounds[0]) & (points[near] < mesh.bounds[1]), 1)]
        near = near[(owner[near] != index) & kept(points[near], cuts) & ~shared[near]]
        if len(near):
            shared[near] = igl.fast_winding_number(mesh.vertices, mesh.faces, points[near]) > 0.5
    sources = []
    for index, (entry, belly) in enumerate(zip(entries, bellies, strict=True)):
        surface, interior = np.split(shared[owner == index], [len(belly.points)])
        sources.append(Source(entry, belly, surface, belly.interior[: len(interior)][interior]))
    return sources, measure_skeleton(bones).joints[0]


def errors(atlas: Atlas, sources: list[Source], pelvis: FloatArray) -> dict[str, tuple[float, float]]:
    """For each source, the mean distance (m, by area, both ways) and the ratio of volumes."""
    muscles, shift = in_source_pose(atlas).right_muscles, pelvis - atlas.skeleton.joints[0]
    found = {}
    for source in sources:
        names = [f"{source.entry.name}_{part}".rstrip("_") + ".R" for part in source.entry.parts or [""]]
        strips = [lattice_points(muscle.control, _CELLS) for muscle in muscles if muscle.name in names]
        nodes = np.concatenate([strip.reshape(*np.add(_CELLS, 1), 3) for strip in strips], 1)
        found[source.entry.name] = fit_error(nodes + shift, source)
    return found


def fit_error(nodes: FloatArray, source: Source) -> tuple[float, float]:
    """Mean distance and ratio of volumes for a lattice (nu, nv, nw, 3), leaving out what is shared."""
    belly, points = source.belly, nodes.reshape(-1, 3)
    triangles = lattice_surface(tuple(count - 1 for count in nodes.shape[:3]))
    corners, area = points[triangles], igl.doublearea(points, triangles)
    centres = corners.mean(1)
    to_source = np.sqrt(igl.point_mesh_squared_distance(centres, belly.mesh.vertices, belly.mesh.faces)[0])
    to_sample, nearest = KDTree(belly.points).query(centres)
    to_source = np.where(belly.on_cut[nearest], np.minimum(to_source, to_sample), to_source)
    alone = belly.points[~source.shared_surface]
    to_fit = np.sqrt(igl.point_mesh_squared_distance(alone, points, triangles)[0])
    distance = (np.average(to_source, weights=area * ~source.shared_surface[nearest]) + to_fit.mean()) / 2

    each = belly.volume / len(belly.interior[:_INTERIOR_SAMPLES])
    ours = (
        np.sum(igl.fast_winding_number(points, triangles, source.shared_interior) > 0.5)
        if len(source.shared_interior)
        else 0
    )
    volume = np.linalg.det(corners).sum() / 6 - each * ours
    return float(distance), float(volume / (belly.volume - each * len(source.shared_interior)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tools.atlas.fidelity", description=__doc__)
    parser.add_argument("data_dir", type=Path, help="the folder that holds anatomy/meshes")
    for name, value in atlas_figures(parser.parse_args().data_dir).items():
        print(f"{name:28} {value:.3f}")
