"""What is wrong with posed muscles, as forces on their lattices' nodes. Stiffnesses are per millimetre."""

from collections.abc import Iterator
from dataclasses import replace

import igl
import numpy as np

from rlmuscle.anatomy import articulate
from rlmuscle.anatomy.envelope import Envelope
from rlmuscle.anatomy.lattices import Lattices, cell_counts, stacked
from rlmuscle.anatomy.overlap import Touches, touches, untangled
from rlmuscle.anatomy.volume import MM
from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Body
from rlmuscle.rig.rotations import dot, norm, unit
from rlmuscle.skeleton import Motion
from tools.atlas.poses import linear

_TETS = 36_000  # on the one side
_CONTACT, _CLEARANCE, _HARDEST_PUSH = 2.0, 0.3, 4.0  # the last two in mm
_NEIGHBOURS, _COHESION = 0.004, 0.1  # m at rest within which surfaces cling, and how hard they do
_UNDER_SKIN, _SKIN, _HARDEST_SKIN = 0.02, 0.8, 6.0  # m at rest within which the skin presses, and how hard
_SHEAR, _BULK, _FOLD, _LEAST_VOLUME = 0.8, 6.0, 200.0, 0.45  # for a tet of mean size
_WHOLE_VOLUME = 9.0
_TENSION = 0.8  # along the fibres, so that a muscle shortens rather than buckles
_LONGEST_TENDON, _TENDON, _HARDEST_TUG = 0.075, 0.15, 2.0  # m; a longer one may wrap round a joint
_HARDEST_STRESS = 12.0


class Specimen:
    """The right side of one body."""

    def __init__(self, body: Body) -> None:
        muscles = body.muscles[1::2]
        cells = cell_counts(muscles, _TETS)
        self.body, self.lattices = body, Lattices(muscles, cells)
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
        self._tendons = list(self._short_tendons(cells))
        edges = self._edges(self.nodes)
        self._inverse, self._volumes = np.linalg.inv(edges), np.linalg.det(edges)
        self._sections = np.sqrt(self._volumes / self._volumes.mean()) / norm(edges[:, 0])
        self._muscle = self.lattices.muscle[self.lattices.tets[:, 0, 0]]

    def forces(self, nodes: FloatArray, moves: FloatArray) -> FloatArray:
        """(nodes, 3), given the posed nodes and the articulated skeleton's `transforms`."""
        bones, figure = self.body.bones, self.body.figure
        skin = linear(figure.vertices, figure.weights @ moves[: figure.weights.shape[1]])
        vertices = np.vstack([nodes, linear(bones.vertices, bones.guides @ moves)])
        found = touches(vertices, self._triangles, 0.002, self._groups, 0.015)
        found = untangled(found, vertices, self._pieces, 0.03, 0.002)
        push = _CONTACT * np.clip(MM * found.depth + _CLEARANCE, 0, _HARDEST_PUSH)[:, None] * found.outward
        cling = self._clinging
        apart = vertices[cling.vertex] - np.einsum("pk,pki->pi", cling.shares, vertices[cling.corners])
        hold = -_COHESION * np.clip(MM * (norm(apart) - np.abs(cling.depth)) - 1, 0, 3)[:, None] * unit(apart)
        forces = (_between(found, push, len(vertices)) + _between(cling, hold, len(vertices)))[: len(nodes)]

        envelope = Envelope(replace(figure, vertices=skin))
        depth, inward = envelope.depth(nodes[self._shallow])
        forces[self._shallow] += np.clip(_SKIN * (1 - MM * depth), 0, _HARDEST_SKIN)[:, None] * inward
        for face, anchor, segment, length in self._tendons:
            span = linear(anchor[None], moves[[segment]])[0] - nodes[face].mean(0)
            forces[face] += np.clip(_TENDON * MM * (norm(span) - length), -_HARDEST_TUG, _HARDEST_TUG) * unit(
                span
            )
        return forces + self._elastic(nodes)

    def _short_tendons(self, cells: IntArray) -> Iterator[tuple[IntArray, FloatArray, int, float]]:
        """For each: the nodes of its end face, its anchor, that anchor's segment, and its length."""
        body = articulate(self.body, Motion.at_rest(self.body.figure.skeleton, 1, 1))[0]
        for index, (muscle, counts) in enumerate(zip(body.muscles[1::2], cells, strict=True)):
            rows = np.flatnonzero(self.lattices.muscle == index).reshape(counts[0] + 1, -1)
            for face, end in ((rows[0], muscle.origin), (rows[-1], muscle.insertion)):
                length = float(norm(end.cord[-1] - self.nodes[face].mean(0)))
                if len(end.cord) > 1 and norm(np.diff(end.cord, axis=0)).sum() < _LONGEST_TENDON:
                    yield face, end.cord[-1], end.segment, length

    def _edges(self, nodes: FloatArray) -> FloatArray:
        return MM * (nodes[self.lattices.tets[..., 1]] - nodes[self.lattices.tets[..., 0]])

    def _elastic(self, nodes: FloatArray) -> FloatArray:
        edges = self._edges(nodes)
        strain = self._inverse @ edges
        cofactor = np.cross(np.roll(strain, -1, 1), np.roll(strain, -2, 1))
        volume = dot(cofactor[:, 0], strain[:, 0])
        whole = np.bincount(self._muscle, volume * self._volumes) / np.bincount(self._muscle, self._volumes)
        pressure = _BULK * (whole[self._muscle] - volume) + _WHOLE_VOLUME * (1 - whole[self._muscle])
        pressure += _SHEAR + _FOLD * np.maximum(_LEAST_VOLUME - volume, 0)
        stress = pressure[:, None, None] * cofactor - _SHEAR * strain
        on_edges = (
            np.sqrt(self._volumes / self._volumes.mean())[:, None, None]
            * self._inverse.swapaxes(1, 2)
            @ stress
        )
        on_edges[:, 0] -= _TENSION * self._sections[:, None] * unit(edges[:, 0])
        forces = _summed(self.lattices.tets, np.stack([-on_edges, on_edges], 2), len(nodes))
        return forces / np.maximum(norm(forces) / _HARDEST_STRESS, 1)[:, None]


def _between(pairs: Touches, forces: FloatArray, count: int) -> FloatArray:
    """Forces on the pairs' vertices, and their opposites on the triangles."""
    return _summed(pairs.vertex, forces, count) - _summed(
        pairs.corners, pairs.shares[..., None] * forces[:, None], count
    )


def _summed(at: IntArray, forces: FloatArray, count: int) -> FloatArray:
    return np.column_stack([np.bincount(at.ravel(), part, count) for part in forces.reshape(-1, 3).T])
