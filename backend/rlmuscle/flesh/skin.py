"""Hands the motion of the skin's nodes on to the character's own vertices.

A vertex's share depends on its place and skin weights alone, so seams stay shut and clothes follow the body.
"""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from rlmuscle.arrays import FloatArray
from rlmuscle.compute import vectors
from rlmuscle.flesh.carriage import Carriage
from rlmuscle.flesh.kernels.excitation import hardness
from rlmuscle.flesh.kernels.stepping import transform
from rlmuscle.flesh.posing import dual_quaternions, quaternions
from rlmuscle.flesh.sheet import Sheet
from rlmuscle.flesh.underlay import falloff
from rlmuscle.results import MuscleSurface
from rlmuscle.skeleton import Figure, Motion

NODES = 10  # that a vertex follows
FARTHEST = 3.0  # spacings from any node, at which a vertex is left to the rig: it is hidden, or a sliver
LARGEST = 2.0  # correction, over the skin's leash. Only a pose that turns the rig inside out asks for more
SINGULAR = 0.005  # squared stretch below which the rig's skinning is no longer undone


class SkinBinding:
    def __init__(
        self, figure: Figure, sheet: Sheet, surface: MuscleSurface, carriage: Carriage, influence: FloatArray
    ) -> None:
        """`influence` (vertices,) scales each vertex's correction."""
        nodes, free = sheet.nodes, np.flatnonzero(influence)
        distance, nearest = KDTree(nodes.points).query(figure.vertices[free], NODES + 1, workers=-1)
        share, nearest = falloff(distance[:, :-1], distance[:, -1:] + 1e-9) + 1e-9, nearest[:, :-1]
        # Kinship keeps an arm that rests by the ribs, or the other thigh, from following this one.
        own, theirs = (np.sqrt(np.abs(one.T)) for one in (figure.weights[free], nodes.means @ figure.weights))
        share *= sum(a[:, None] * b[nearest] for a, b in zip(own, theirs, strict=True) if a.any()) ** 2 + 1e-3
        entries = (
            (share / share.sum(1, keepdims=True)).ravel(),
            nearest.ravel(),
            NODES * np.arange(len(free) + 1),
        )
        self._blend = sparse.csr_array(entries, (len(free), len(nodes.points)), dtype=np.float32)

        rows = np.arange(len(nodes.points)).repeat(sheet.sources.shape[1])
        lying = (sheet.source_weights.ravel(), (rows, surface.muscle[sheet.sources].ravel()))
        self._muscles = sparse.csr_array(lying, (len(nodes.points), len(surface.names)), dtype=np.float32)
        self._relief = (sheet.relief * nodes.normals.T).astype(np.float32)

        # Points are counted from the root's joint, at rest and posed, to keep float32 exact.
        self._carriage, self._root = carriage, figure.skeleton.joints[0]
        self._nodes = (nodes.points - self._root).T.astype(np.float32, order="C")
        self._rest = tuple((figure.vertices[free] - self._root).T.astype(np.float32, order="C"))
        self._weights = carriage.weights[free].astype(np.float32)
        self._dual = None if carriage.dual is None else carriage.dual[free].astype(np.float32)
        self._largest = LARGEST * sheet.constants.leash
        self._free, self._influence = free, influence.astype(np.float32)
        self._influence[free] *= np.clip(2 - 2 * distance[:, 0] / (FARTHEST * nodes.spacing), 0, 1)

    def follow(self, nodes: FloatArray, activations: FloatArray, first: int) -> FloatArray:
        """(frames, vertices, 3), to add to the rest shape, for each `Frame.skin` from frame `first` on."""
        skeleton, motion = self._carriage.skeleton, self._carriage.motion
        position, rotation = (part[first : first + len(nodes)] for part in (motion.position, motion.rotation))
        turns = quaternions(Motion(motion.fps, position, rotation), skeleton)
        poses = dual_quaternions(turns, position - position[:, :1], skeleton.joints - self._root).astype(
            np.float32
        )
        corrections = np.zeros((len(nodes), len(self._influence), 3), np.float32)
        for frame, correction in enumerate(corrections):
            wanted = self._wanted(nodes[frame].T.copy(), activations[frame])
            correction[self._free] = np.stack(self._unskin(wanted, rotation[frame], poses[frame]), -1)
        size = np.sqrt(np.einsum("fvi,fvi->fv", corrections, corrections))
        corrections *= (self._influence / np.maximum(size / self._largest, 1))[..., None]
        return corrections

    def _wanted(self, nodes: FloatArray, activation: FloatArray) -> FloatArray:
        """(3, vertices): where the nodes carry them, each as if rigid. Hard muscle adds its relief."""
        turn, relief = (
            (nodes[3], tuple(nodes[4:])),
            self._relief * (self._muscles @ hardness(activation).astype(np.float32)),
        )
        origin = vectors.add(tuple(nodes[:3]), vectors.rotate(turn, tuple(relief - self._nodes)))
        blended = (self._blend @ np.stack([*origin, *_columns(turn)], -1)).T.copy()
        return np.asarray(
            blended[:3] + sum(part * blended[3 * axis + 3 :][:3] for axis, part in enumerate(self._rest))
        )

    def _unskin(self, wanted: FloatArray, rotations: FloatArray, poses: FloatArray) -> vectors.Vector:
        """What must be added at rest for the rig's skinning to put the vertices where they are wanted."""
        affine = np.hstack([rotations.swapaxes(1, 2).reshape(-1, 9), poses[:, 9:]], dtype=np.float32)
        blended = (self._weights @ affine).T.copy()
        columns = blended[:9].reshape(3, 3, -1)
        posed = blended[9:] + sum(part * column for part, column in zip(self._rest, columns, strict=True))
        if self._dual is not None:
            q = (self._weights @ poses[:, :8]).T.copy()
            turn, arc = transform((q[0], tuple(q[1:4])), (q[4], tuple(q[5:])), self._rest)
            posed += self._dual * (np.array(arc) - posed)
            columns += self._dual * (np.reshape(_columns(turn), columns.shape) - columns)
        x, y, z = map(tuple, columns)
        dot, gap = vectors.dot, tuple(wanted - posed)
        squares = vectors.add_diagonal(
            ((dot(x, x), dot(y, y), dot(z, z)), (dot(y, z), dot(z, x), dot(x, y))), SINGULAR
        )
        return vectors.apply(
            vectors.invert(squares), vectors.scale((dot(x, gap), dot(y, gap), dot(z, gap)), 1 + SINGULAR)
        )


def _columns(turn: vectors.Quaternion) -> list[FloatArray]:
    """The nine parts of a rotation's matrix, column by column."""
    return [part for axis in np.eye(3).tolist() for part in vectors.rotate(turn, axis)]
