"""What the solver is given: pieces of tissue, the contacts between them, and what drives them."""

from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.flesh import lattice

DENSITY = 1060.0  # kg/m³


@dataclass(frozen=True)
class Tissue:
    """One patch: a lattice of tets with its fibres, if any, along the first axis."""

    points: FloatArray  # (nu, nv, nw, 3), m, at rest
    weights: FloatArray  # (nu, nv, nw, segments), how the skeleton carries each vertex's guide
    pins: FloatArray  # (nu, nv, nw), N/m, springs from the vertices to their guides
    fleshy: FloatArray  # (nu - 1,), 1 in the belly and 0 in tendon
    vigour: FloatArray  # (nu - 1,), how much of the section contracts, against the other sections
    modulus: float  # Pa, of the matrix in shear
    peak_stress: float = 0.0  # Pa, of the fibres
    bedded: bool = False  # whether the face at w = 0 slides on its guide
    confinement: float = 0.0  # 0 where it may widen freely, to 1 where neighbours hold its sides
    mirrored: bool = False  # whether the axes are left-handed

    @property
    def shape(self) -> lattice.Shape:
        return self.points.shape[:3]

    @property
    def vertices(self) -> FloatArray:
        return self.points.reshape(-1, 3)

    @property
    def tets(self) -> IntArray:
        return lattice.tets(self.shape, self.mirrored).reshape(-1, 4)

    @cached_property
    def volumes(self) -> FloatArray:
        return lattice.tet_volumes(self.vertices[self.tets])

    @property
    def masses(self) -> FloatArray:
        """(vertices,), kg"""
        return np.bincount(self.tets.ravel(), np.abs(self.volumes).repeat(4)) * DENSITY / 4

    @cached_property
    def axis(self) -> FloatArray:
        """(nu, 3): the direction of the centre line."""
        tangent = np.gradient(self.points.mean((1, 2)), axis=0)
        return tangent / np.linalg.norm(tangent, axis=1, keepdims=True)


@dataclass(frozen=True)
class Contacts:
    """The vertices of one tissue that touch other tissues, each one face of one of them."""

    vertices: IntArray  # (contacts,)
    tissue: IntArray  # (contacts,)
    face: IntArray  # (contacts,), index into `lattice.faces`
    point: FloatArray  # (contacts, 2), on the face's grid, at rest
    gap: FloatArray  # (contacts,), m, at which there is no force
    push: FloatArray  # (contacts,), N/m, against coming closer
    pull: FloatArray  # (contacts,), N/m, against parting


@dataclass(frozen=True)
class Drive:
    """The state of each tissue over time. Each field is (times, tissues), or broadcasts to that."""

    activation: FloatArray | float = 0.0  # times the force-velocity factor
    slide_origin: FloatArray | float = 0.0  # m, of the guide along the centre line
    slide_insertion: FloatArray | float = 0.0
    rest_fibre: FloatArray | float = 1.0  # fibre length at rest, over the optimal length

    def at(self, times: IntArray) -> "Drive":
        return Drive(*(part[times] if np.ndim(part) == 2 else part for part in astuple(self)))
