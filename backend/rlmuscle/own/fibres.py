"""The fibres of a closed mesh: they follow the heat that flows through its tets from origin to insertion."""

import contextlib
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec

import igl
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.errors import InputError
from rlmuscle.rig.rotations import TINY, norm, unit

MAX_TRIANGLES = 200_000
MESHED_TRIANGLES = 3000  # a finer surface is decimated first
TETS = 3000  # at the most, roughly
THINNEST = 0.003  # mean thickness over the diagonal
PATCH = 0.93  # of the way to an end, from where the surface counts as attached
LEAST_PIECE = 0.8  # of the volume, that must hang together
SAMPLES = 12_000
SURFACE_SAMPLES = 3000
_LEVELS = 120


@dataclass(frozen=True)
class Fibres:
    """Even samples of a solid. `way` is the distance along the fibres from the origin."""

    points: FloatArray  # (samples, 3), m
    way: FloatArray  # (samples,), m
    direction: FloatArray  # (samples, 3)
    surface: FloatArray  # (surface samples, 3), m
    surface_way: FloatArray  # (surface samples,), m
    normals: FloatArray  # (surface samples, 3)
    volume: float  # m3
    area: float  # m2


def trace_fibres(name: str, vertices: FloatArray, triangles: IntArray, ends: FloatArray) -> Fibres:
    """`ends` (vertices, 2) rise to 1 where the mesh attaches at its origin and at its insertion."""
    nodes, tets = _tetrahedralised(name, *_closed(name, vertices, triangles))
    rim = igl.boundary_facets(tets)[0]
    outer = np.unique(rim)
    _, face, nearest = igl.point_mesh_squared_distance(nodes[outer], vertices, triangles)
    nearness = 1 / (norm(vertices[triangles[face]] - nearest[:, None]) + TINY)
    attached = np.einsum("nc,nce->en", nearness / nearness.sum(1, keepdims=True), ends[triangles[face]])
    origin, insertion = attached >= PATCH * attached.max(axis=1, keepdims=True)
    if (origin & insertion).any():
        raise InputError(f"The origin and the insertion of {name!r} overlap. Paint them apart.")

    heat, free = np.zeros(len(nodes)), np.ones(len(nodes), bool)
    heat[outer[insertion]], free[outer[origin | insertion]] = 1.0, False
    laplacian = sparse.csr_array(igl.cotmatrix(nodes, tets))[free]
    heat[free] = spsolve(laplacian[:, free].tocsc(), -laplacian @ heat)
    slope = (igl.grad(nodes, tets) @ heat).reshape(3, -1).T

    volumes, areas = igl.volume(nodes, tets), igl.doublearea(nodes, rim) / 2
    tet, points, warmth = _sampled(nodes, heat, tets, volumes, SAMPLES)
    face, surface, surface_warmth = _sampled(nodes, heat, rim, areas, SURFACE_SAMPLES)
    # Heat falls fastest where the section is least, so each level's distance is its drop over its slope.
    layers = np.array_split(np.argsort(warmth), _LEVELS)
    levels = np.array([0.0, *(warmth[layer[-1]] for layer in layers[:-1]), 1.0]).clip(0, 1)
    slopes = np.array([norm(slope[tet[layer]]).mean() for layer in layers])
    way = np.append(0.0, np.cumsum(np.diff(levels) / np.maximum(slopes, TINY)))
    a, b, c = nodes[rim.T]
    normals = unit(np.cross(b - a, c - a)) * np.sign(np.linalg.det(nodes[rim]).sum())
    return Fibres(
        points,
        np.interp(warmth, levels, way),
        unit(slope[tet]),
        surface,
        np.interp(surface_warmth, levels, way),
        normals[face],
        float(volumes.sum()),
        float(areas.sum()),
    )


def _closed(name: str, vertices: FloatArray, triangles: IntArray) -> tuple[FloatArray, IntArray]:
    """The surface with its seams welded and its faces turned outwards."""
    if len(triangles) > MAX_TRIANGLES:
        raise InputError(
            f"The muscle {name!r} has {len(triangles):,} triangles, and the limit is {MAX_TRIANGLES:,}. "
            "Decimate it."
        )
    vertices, _, _, triangles = igl.remove_duplicate_vertices(vertices, triangles, 1e-6 * np.ptp(vertices))
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    edges = np.sort(np.stack([triangles, np.roll(triangles, 1, axis=1)], -1).reshape(-1, 2), axis=1)
    uses = np.unique(edges @ [len(vertices), 1], return_counts=True)[1]
    if (uses % 2).any():
        raise InputError(
            f"The muscle {name!r} is not closed: {(uses % 2).sum()} edges border a hole. In Edit Mode, use "
            "Mesh > Clean Up > Fill Holes, or give it a Remesh or Solidify modifier."
        )
    if len(triangles):
        triangles, piece = igl.bfs_orient(triangles)
        inverted = np.bincount(piece.ravel(), np.linalg.det(vertices[triangles]))[piece.ravel()] < 0
        triangles = np.where(inverted[:, None], triangles[:, ::-1], triangles)
    if len(triangles) > MESHED_TRIANGLES and (uses == 2).all():
        vertices, triangles = igl.qslim(vertices, triangles.astype(np.int32), MESHED_TRIANGLES)[:2]
    return vertices, triangles.astype(np.int64)


def _tetrahedralised(name: str, vertices: FloatArray, triangles: IntArray) -> tuple[FloatArray, IntArray]:
    """By fTetWild, which also takes surfaces that cut through themselves. Only the largest piece is kept."""
    diagonal = float(norm(np.ptp(vertices, axis=0)))
    volume = np.linalg.det(vertices[triangles]).sum() / 6
    thickness = 4 * volume / igl.doublearea(vertices, triangles).sum() if volume > 0 else 0.0
    if not thickness > THINNEST * diagonal:
        raise InputError(f"The muscle {name!r} is flat. Give it some thickness, as Solidify does.")
    if find_spec("pytetwild") is None:
        raise InputError(
            f"Turning the mesh {name!r} into a muscle needs the package pytetwild, which on a Mac needs "
            "macOS 15. Install it in the engine's environment, or use Add Muscle."
        )
    from pytetwild import tetrahedralize

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # it leaves a file behind
        nodes, tets = tetrahedralize(
            vertices,
            triangles.astype(np.int32),
            edge_length_abs=max((8 * volume / TETS) ** (1 / 3), 0.045 * diagonal),  # it fills the whole box
            epsilon=0.09 * thickness / diagonal,
            num_opt_iter=1,
            stop_energy=30.0,
            num_threads=1,  # and so the same every time
        )
    volumes = igl.volume(nodes, tets.astype(np.int64))
    tets = np.where(volumes[:, None] < 0, tets[:, [1, 0, 2, 3]], tets).astype(np.int64)
    links = sparse.coo_array(
        (np.ones(3 * len(tets)), (tets[:, 0].repeat(3), tets[:, 1:].ravel())), (len(nodes),) * 2
    )
    piece = connected_components(links, directed=False)[1][tets[:, 0]]
    sizes = np.bincount(piece, np.abs(volumes))
    if sizes.max() < LEAST_PIECE * sizes.sum():
        raise InputError(
            f"The muscle {name!r} is in several pieces. Separate it by loose parts, and make each a muscle."
        )
    used, tets = np.unique(tets[(piece == sizes.argmax()) & (volumes != 0)], return_inverse=True)
    return nodes[used], tets.reshape(-1, 4)


def _sampled(
    nodes: FloatArray, heat: FloatArray, cells: IntArray, sizes: FloatArray, count: int
) -> tuple[IntArray, FloatArray, FloatArray]:
    """The cell, place and heat of points spread evenly over triangles or tets."""
    cell = np.searchsorted(np.cumsum(sizes), (np.arange(count) + 0.5) / count * sizes.sum())
    shares = np.random.default_rng(0).dirichlet(np.ones(cells.shape[1]), count)
    return cell, np.einsum("sc,sci->si", shares, nodes[cells[cell]]), (shares * heat[cells[cell]]).sum(1)
