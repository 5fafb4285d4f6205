"""Cuts muscles into lattices of tets."""

from collections.abc import Sequence

import numpy as np

from rlmuscle import hill, spline
from rlmuscle.anatomy.lattices import extents
from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Muscle
from rlmuscle.flesh import lattice
from rlmuscle.flesh.levels import edge_sections, mean_areas
from rlmuscle.flesh.tissue import Constants, Tissue
from rlmuscle.look import NATURAL, Look
from rlmuscle.results import MuscleSurface

PEAK_STRESS = 3.0e5  # Pa
MODULUS = 1.0e4  # Pa, in shear
BED = 1.0e6  # Pa/m, of the fascia under a muscle
LEASH = 0.4  # over a muscle's size
TENDON_RAMP = 0.1  # share of a muscle's length over which tendon turns to flesh
APONEUROSIS_SHARE = 0.55  # of the section at a belly's ends, which does not contract
SHEET = 6.0  # width over thickness from which a muscle cannot widen at all
SHORTEST_TENDON = 0.02  # m: even a fleshy attachment gives a little


def cord_lengths(muscle: Muscle) -> FloatArray:
    """(2,), m: of the tendons beyond the volume, at the origin and at the insertion."""
    cords = (muscle.origin.cord, muscle.insertion.cord)
    return np.array([np.linalg.norm(np.diff(cord, axis=0), axis=1).sum() for cord in cords])


def fleshiness(muscle: Muscle, u: FloatArray) -> FloatArray:
    """1 in the belly, 0 in tendon."""
    first, last = muscle.belly
    from_origin = (u - first) / TENDON_RAMP + 0.5 if first > 0 else 1.0
    from_insertion = (last - u) / TENDON_RAMP + 0.5 if last < 1 else 1.0
    return np.clip(np.minimum(from_origin, from_insertion), 0, 1) * np.ones_like(u)


def vigour(fleshy: FloatArray) -> FloatArray:
    """The share of each section that contracts: all in mid-belly, less towards the tendons."""
    within = (np.cumsum(fleshy) - fleshy / 2) / fleshy.sum()
    return 1 - APONEUROSIS_SHARE * (1 - np.sin(np.pi * within))


def mesh_muscle(muscle: Muscle, cells: IntArray, tendon_slack: float, look: Look = NATURAL) -> Tissue:
    """The muscle as a tissue, attached at both ends by the tendon that its volume leaves out."""
    mirrored = muscle.name.endswith(".R")  # the tets of the two sides then mirror each other
    u, v, w = (np.linspace(0, 1, count + 1) for count in cells)
    points, weights = (
        spline.lattice(values, u, v[::-1] if mirrored else v, w)
        for values in (muscle.control, muscle.weights)
    )
    fleshy = fleshiness(muscle, (u[1:] + u[:-1]) / 2)
    volumes = lattice.tet_volumes(points.reshape(-1, 3)[lattice.tets(points.shape[:3], mirrored)])
    length, area = edge_sections(points, mirrored, np.abs(volumes))

    _, width, thickness = extents(muscle)
    cords = cord_lengths(muscle) + SHORTEST_TENDON
    outside = tendon_slack - (1 - fleshy) @ length.mean((1, 2))
    tendons = np.maximum(outside * cords / cords.sum(), SHORTEST_TENDON)
    pins = np.zeros(points.shape[:3])
    pins[[0, -1]] = PEAK_STRESS * mean_areas(area, fleshy) / (hill.TENDON_STRAIN * tendons[:, None, None])
    return Tissue(
        points,
        weights,
        pins,
        fleshy,
        vigour(fleshy),
        MODULUS * look.stiffness,
        PEAK_STRESS,
        bed=BED * look.stiffness,
        constants=Constants(
            leash=LEASH * float(np.linalg.norm(np.ptp(points, axis=(0, 1, 2)))),
            jiggle=look.jiggle,
            tone=Constants.tone * look.tone,
            confinement=min(width / thickness / SHEET, 1.0),
            tie=Constants.tie * look.stiffness,
            wrap=Constants.wrap * look.stiffness,
        ),
        mirrored=mirrored,
    )


def outer_faces(names: Sequence[str], tissues: Sequence[Tissue]) -> MuscleSurface:
    """The tissues' outer faces as one mesh, with its vertices in the order of the solver's output."""
    vertices, quads, tendon, weights = [], [], [], []
    first = 0
    for tissue in tissues:
        outer = lattice.surface(tissue.shape)
        faces = np.vstack([lattice.quads(face) for face in lattice.faces(tissue.shape, tissue.mirrored)])
        fleshy = np.convolve(np.pad(tissue.fleshy, 1, mode="edge"), (0.5, 0.5), "valid")
        vertices.append(tissue.vertices[outer])
        quads.append(first + np.searchsorted(outer, faces))
        tendon.append(1 - fleshy[np.unravel_index(outer, tissue.shape)[0]])
        weights.append(tissue.weights.reshape(len(tissue.vertices), -1)[outer])
        first += len(outer)
    return MuscleSurface(
        names=tuple(names),
        vertices=np.vstack(vertices),
        quads=np.vstack(quads),
        muscle=np.repeat(np.arange(len(tissues)), [len(part) for part in vertices]),
        tendon=np.concatenate(tendon),
        weights=np.vstack(weights),
    )
