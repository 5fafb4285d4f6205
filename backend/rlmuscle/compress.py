"""Turns the flesh's frames into the shapes and weights that a bake plays.

Frames are taken a window at a time, and each window gets shapes of its own. Time and the size of the result
therefore grow in step with the length of the shot, and the memory in use does not grow.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.basis import TOLERANCE, every_frame, fit_basis
from rlmuscle.results import Chunk, MuscleSurface
from rlmuscle.tiers import fit_tiers, join_tiers
from rlmuscle.unskinning import Unskinning
from rlmuscle.wire import COMPACT, Job, Tiers, Window

WINDOW_FRAMES = 256
WINDOW_BYTES = 500_000_000  # dense meshes get shorter windows
EXACT_FRAMES = 16  # in a window that has a shape for each
MOST_STRETCH = 4.0

# For some frames: a correction (frames, vertices, 3) to the bones, and the pieces of them that move as one.
BoneCorrections = Callable[[slice], tuple[FloatArray, list[IntArray]]]


def compress(
    chunks: Iterable[Chunk],
    job: Job,
    surface: MuscleSurface,
    carriers: IntArray,
    tolerance: float = TOLERANCE,
    bones: BoneCorrections | None = None,
) -> Iterator[Window]:
    """The windows of a simulation, each as soon as its frames are solved."""
    form, transforms = job.settings.bake_to, job.animation.transforms[:, carriers]
    # A stretched bone magnifies an error that lies ahead of it.
    tolerance /= np.clip(np.linalg.norm(transforms[..., :3, :3], 2, axis=(2, 3)).max(), 1, MOST_STRETCH)
    fit = partial(fit_basis, tolerance=tolerance)
    store = fit if form in COMPACT else every_frame
    each_muscle: list[IntArray] = [
        np.flatnonzero(surface.muscle == index) for index in np.unique(surface.muscle)
    ]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        for first, skin, muscles, tets in _windows(chunks, job, surface, transforms, pool):
            skins = pool.map(store, np.split(skin, np.cumsum(job.mesh_sizes[:-1], dtype=int), axis=1))
            stored = _tiers(muscles, each_muscle, tolerance, pool) if form == "compact" else store(muscles)
            moved = None
            if bones:
                shifts, pieces = bones(slice(first, first + len(skin)))
                moved = _tiers(shifts, pieces, tolerance, pool) if form == "compact" else fit(shifts)
            yield Window(first, tuple(skins), stored, moved, tets)


def window_length(frames: int, vertices: int, longest: int = WINDOW_FRAMES) -> int:
    """So that all windows are about as long."""
    return int(np.ceil(frames / np.ceil(frames / np.clip(WINDOW_BYTES // (12 * vertices + 1), 1, longest))))


def _windows(
    chunks: Iterable[Chunk], job: Job, surface: MuscleSurface, transforms: FloatArray, pool: Executor
) -> Iterator[tuple[int, FloatArray, FloatArray, FloatArray | None]]:
    """Each one's first frame, the corrections to skin and muscles, and any posed tets. Arrays are reused."""
    frames, sizes = len(transforms), (sum(job.mesh_sizes), len(surface.vertices))
    length = window_length(
        frames, sum(sizes), WINDOW_FRAMES if job.settings.bake_to in COMPACT else EXACT_FRAMES
    )
    skin, muscles = (np.empty((length, size, 3), np.float32) for size in sizes)
    unskinning, tets = Unskinning(surface.vertices, surface.weights), []
    for chunk in chunks:
        corrections = pool.map(unskinning.correction, chunk.muscles, transforms[chunk.first :])
        for frame, correction in enumerate(corrections, chunk.first):
            row = frame % length
            skin[row], muscles[row] = chunk.skin[frame - chunk.first], correction
            if not (np.isfinite(skin[row]).all() and np.isfinite(correction).all()):
                raise FloatingPointError(f"the flesh solve diverged {frame} frames into the range")
            if chunk.interior is not None:
                tets.append(chunk.interior[frame - chunk.first])
            if row == length - 1 or frame == frames - 1:
                yield frame - row, skin[: row + 1], muscles[: row + 1], np.stack(tets) if tets else None
                tets.clear()


def _tiers(frames: FloatArray, pieces: list[IntArray], tolerance: float, pool: Executor) -> Tiers:
    parts = pool.map(lambda piece: fit_tiers(np.take(frames, np.asarray(piece), axis=1), tolerance), pieces)
    return join_tiers(list(parts), pieces, frames.shape[1])
