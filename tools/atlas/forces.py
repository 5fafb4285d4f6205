"""What is wrong with posed muscles, as forces on their lattices' nodes. A millimetre's overlap gives 1."""

from dataclasses import replace

import igl
import numpy as np

from rlmuscle.anatomy.envelope import Envelope
from rlmuscle.anatomy.lattices import Lattices, cell_counts, stacked
from rlmuscle.anatomy.overlap import Touches, touches, untangled
from rlmuscle.anatomy.volume import MM
from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Body
from rlmuscle.rig.rotations import dot, norm, unit

_TETS = 30_000  # on the one side
_CLEARANCE, _HARDEST_PUSH = 0.3, 4.0  # mm
_NEIGHBOURS, _COHESION = 0.004, 0.12  # m at rest within which surfaces cling, and how hard they do
_UNDER_SKIN, _SKIN, _HARDEST_SKIN = 0.02, 0.35, 4.0  # m at rest within which the skin presses, and how hard
_SHEAR, _BULK, _FOLD, _LEAST_VOLUME = 0.8, 6.0, 120.0, 0.5  # for a tet of mean size
_WHOLE_VOLUME = 6.0
_HARDEST_STRESS = 12.0


class Specimen:
    """The right side of one body."""

    def __init__(self, body: Body) -> None:
        muscles = body.muscles[1::2]
        self.body, self.lattices = body, Lattices(muscles, cell_counts(muscles, _TETS))
        self.nodes = self.lattices.sampler @ stacked([muscle.control for muscle in muscles])
        vertices, self._triangles, self._groups = self.lattices.with_bones(
            self.nodes, body.bones.vertices, body.bones.triangles
        )
        self._pieces = np.append(
            self.lattices.muscle, len(muscles) + igl.vertex_components(body.bones.triangles)
        )
        self._clinging = touches(vertices, self._triangles, _NEIGHBOURS, self._groups)
        surface = self.lattices.surface
        self._shallow = surface[Envelope(body.figure).depth(self.nodes[surface])[0] < _UNDER_SKIN]
        edges = self._edges(self.nodes)
        self._inverse, self._volumes = np.linalg.inv(edges), np.linalg.det(edges)
        self._muscle = self.lattices.muscle[self.lattices.tets[:, 0, 0]]

    def forces(self, nodes: FloatArray, bones: FloatArray, skin: FloatArray) -> FloatArray:
        """(nodes, 3), given posed vertices."""
        vertices = np.vstack([nodes, bones])
        found = touches(vertices, self._triangles, 0.002, self._groups, 0.015)
        found = untangled(found, vertices, self._pieces, 0.03, 0.002)
        push = np.clip(MM * found.depth + _CLEARANCE, 0, _HARDEST_PUSH)[:, None] * found.outward
        cling = self._clinging
        apart = vertices[cling.vertex] - np.einsum("pk,pki->pi", cling.shares, vertices[cling.corners])
        hold = -_COHESION * np.clip(MM * (norm(apart) - np.abs(cling.depth)) - 1, 0, 3)[:, None] * unit(apart)
        forces = (_between(found, push, len(vertices)) + _between(cling, hold, len(vertices)))[: len(nodes)]

        envelope = Envelope(replace(self.body.figure, vertices=skin))
        depth, inward = envelope.depth(nodes[self._shallow])
        forces[self._shallow] += np.clip(_SKIN * (1 - MM * depth), 0, _HARDEST_SKIN)[:, None] * inward
        return forces + self._elastic(nodes)

    def _edges(self, nodes: FloatArray) -> FloatArray:
        return MM * (nodes[self.lattices.tets[..., 1]] - nodes[self.lattices.tets[..., 0]])

    def _elastic(self, nodes: FloatArray) -> FloatArray:
        strain = self._inverse @ self._edges(nodes)
        cofactor = np.cross(np.roll(strain, -1, 1), np.roll(strain, -2, 1))
        volume = dot(cofactor[:, 0], strain[:, 0])
        whole = np.bincount(self._muscle, volume * self._volumes) / np.bincount(self._muscle, self._volumes)
        pressure = _BULK * (1 - volume) + _WHOLE_VOLUME * (1 - whole[self._muscle])
        pressure += _SHEAR + _FOLD * np.maximum(_LEAST_VOLUME - volume, 0)
        stress = pressure[:, None, None] * cofactor - _SHEAR * strain
        on_edges = (
            np.sqrt(self._volumes / self._volumes.mean())[:, None, None]
            * self._inverse.swapaxes(1, 2)
            @ stress
        )
        forces = _summed(self.lattices.tets, np.stack([-on_edges, on_edges], 2), len(nodes))
        return forces / np.maximum(norm(forces) / _HARDEST_STRESS, 1)[:, None]


def _between(pairs: Touches, forces: FloatArray, count: int) -> FloatArray:
    """Forces on the pairs' vertices, and their opposites on the triangles."""
    return _summed(pairs.vertex, forces, count) - _summed(
        pairs.corners, pairs.shares[..., None] * forces[:, None], count
    )


def _summed(at: IntArray, forces: FloatArray, count: int) -> FloatArray:
    return np.column_stack([np.bincount(at.ravel(), part, count) for part in forces.reshape(-1, 3).T])
