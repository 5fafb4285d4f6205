"""Turns the flesh's frames into few shapes and their weights, to be played as shape keys.

Frames are taken a window at a time, and each window gets its own principal components. Time and the size
of the result therefore grow in step with the length of the shot, and the memory in use does not grow.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.results import Chunk, MuscleSurface
from rlmuscle.wire import Basis, Job, Window

TOLERANCE = 0.5e-3  # m, the furthest that any vertex may lie from the simulation
WINDOW_FRAMES = 256
WINDOW_BYTES = 400_000_000  # dense meshes get shorter windows
_BLOCK = 1024  # vertices whose frames fit the processor's cache
_LEAST_DETERMINANT = 1e-4  # of a skinning matrix over its bones': below it, the matrix has collapsed


def compress(
    chunks: Iterable[Chunk],
    job: Job,
    surface: MuscleSurface,
    carriers: IntArray,
    tolerance: float = TOLERANCE,
) -> Iterator[Window]:
    """The windows of a simulation, each as soon as its frames are solved."""
    sizes = (*job.mesh_sizes, len(surface.vertices))
    transforms = job.animation.transforms
    longest = np.clip(WINDOW_BYTES // (12 * sum(sizes)), 1, WINDOW_FRAMES)
    length = int(np.ceil(len(transforms) / np.ceil(len(transforms) / longest)))
    skinning = Skinning(surface.vertices, surface.weights)
    held = np.empty((length, sum(sizes), 3), np.float32)
    for chunk in chunks:
        for frame, (skin, muscles) in enumerate(zip(chunk.skin, chunk.muscles, strict=True), chunk.first):
            row = frame % length
            held[row, : len(skin)] = skin
            held[row, len(skin) :] = skinning.correction(muscles, transforms[frame, carriers])
            if not np.isfinite(held[row]).all():
                raise FloatingPointError(f"the flesh solve diverged {frame} frames into the range")
            if row == length - 1 or frame == len(transforms) - 1:
                meshes = np.split(held[: row + 1], np.cumsum(job.mesh_sizes), axis=1)
                *skins, muscle_basis = (fit_basis(mesh, tolerance) for mesh in meshes)
                yield Window(frame - row, tuple(skins), muscle_basis)


class Skinning:
    """Linear blend skinning of one mesh, to be undone."""

    def __init__(self, vertices: FloatArray, weights: FloatArray) -> None:
        self._rest = np.ascontiguousarray(vertices.T, np.float32)
        self._weights = np.ascontiguousarray(weights.T, np.float32)

    def correction(self, posed: FloatArray, transforms: FloatArray) -> FloatArray:
        """What to add to the rest shape so that skinning by `transforms` gives `posed`, by Cramer's rule."""
        columns = transforms[:, :3].transpose(2, 1, 0).reshape(12, -1).astype(np.float32)
        x, y, z, shift = (columns @ self._weights).reshape(4, 3, -1)
        miss = posed.T - (x * self._rest[0] + y * self._rest[1] + z * self._rest[2] + shift)
        adjugate = np.array([_cross(y, z), _cross(z, x), _cross(x, y)])
        least = _LEAST_DETERMINANT * np.abs(np.linalg.det(transforms)).max() + np.finfo(np.float32).tiny
        determinant = (adjugate[0] * x).sum(axis=0)
        determinant[np.abs(determinant) < least] = np.inf
        return (np.einsum("ijv,jv->iv", adjugate, miss) / determinant).T


def _cross(a: FloatArray, b: FloatArray) -> list[FloatArray]:
    """Vectors by component: several times faster than `np.cross` on long rows."""
    return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]


def fit_basis(frames: FloatArray, tolerance: float = TOLERANCE) -> Basis:
    """Few shapes that blend to `frames` (frames, vertices, 3), with no vertex off by more than `tolerance`.

    Weights lie in 0 to 1, because importers of glTF and FBX clip the rest. The first shape is always on,
    and holds the offsets that this takes.
    """
    count, vertices = frames.shape[:2]
    if not frames.any():
        return Basis(np.empty((0, vertices, 3), np.float32), np.empty((count, 0), np.float32))
    mean = frames.mean(axis=0)
    spans = [slice(start, start + _BLOCK) for start in range(0, vertices, _BLOCK)]
    blocks = [(frames[:, span] - mean[span]).reshape(count, -1) for span in spans]
    gram = sum((block @ block.T for block in blocks), np.zeros((count, count)))
    modes = np.ascontiguousarray(np.linalg.eigh(gram)[1][:, ::-1], np.float32)
    for block in blocks:
        block[:] = modes.T @ block
    # The margin leaves room for rounding when the shapes are stored and blended.
    rank = _least_rank(modes, blocks, 0.98 * tolerance)

    low = modes[:, :rank].min(axis=0)
    swing = np.maximum(modes[:, :rank].max(axis=0) - low, 1e-6)  # the weakest mode is a constant
    shapes = np.empty((rank + 1, vertices, 3), np.float32)
    for span, block in zip(spans, blocks, strict=True):
        shapes[0, span] = mean[span] + (low @ block[:rank]).reshape(-1, 3)
        shapes[1:, span] = (swing[:, None] * block[:rank]).reshape(shapes[1:, span].shape)
    weights = np.column_stack([np.ones(count, np.float32), (modes[:, :rank] - low) / swing])
    return Basis(shapes, weights)


def _least_rank(modes: FloatArray, blocks: list[FloatArray], tolerance: float) -> int:
    """How many modes keep all blocks within the tolerance. More can make a block worse, so all recheck."""

    def within(block: FloatArray, rank: int) -> bool:
        squared = np.square(modes[:, rank:] @ block[rank:]).reshape(-1, 3)
        return (squared[:, 0] + squared[:, 1] + squared[:, 2]).max() <= tolerance**2

    rank, checked = 0, -1
    while rank != checked:
        checked = rank
        for block in blocks:
            while not within(block, rank):
                rank = min(rank + 1 + rank // 32, len(modes))
    return rank
