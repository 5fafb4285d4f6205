"""Finds few shapes that blend to many frames, with no vertex ever further off than a tolerance.

Principal components make the mean error small, but the tolerance is on the worst. So the modes come from
vertices weighted by their error (Lawson's iteration), and a vertex that least squares leaves outside the
tolerance gets its shapes from a search for any that keep it inside. This module needs only NumPy.

Inside, a motion is an array (3, vertices, frames), and modes are orthonormal columns (frames, modes).
"""

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.wire import Basis

TOLERANCE = 0.5e-3  # m, the furthest that any vertex may lie from the simulation
TIER = 3  # modes are added this many at a time
_MARGIN = 0.97  # leaves room for rounding when the shapes are stored and blended
_SAMPLE = 4000  # vertices from which modes are chosen
_BLOCK = 512  # vertices whose frames fit the processor's cache
_REACH = 2.2  # tolerances: the search seldom brings a vertex in from further out
_ROUNDS = 16
_MANY = 1000  # vertices, from which a shape takes more room than the time to spare it is worth


def every_frame(frames: FloatArray) -> Basis:
    """One shape for each of `frames` (frames, vertices, 3); none if nothing moves."""
    count = len(frames) if frames.any() else 0
    return Basis(frames[:count].astype(np.float32), np.eye(len(frames), count, dtype=np.float32))


def fit_basis(frames: FloatArray, tolerance: float = TOLERANCE) -> Basis:
    """Shapes for `frames` (frames, vertices, 3).

    Weights lie in 0 to 1, because importers of glTF and FBX clip the rest. The first shape is always on,
    and holds the offsets that this takes.
    """
    moving = np.flatnonzero(frames.any(axis=0).any(axis=1))
    if not len(moving):
        return every_frame(frames)
    modes, parts = _fit(frames if len(moving) == frames.shape[1] else frames.take(moving, axis=1), tolerance)
    low, swing = modes.min(axis=0), np.ptp(modes, axis=0)
    shapes = np.zeros((modes.shape[1], frames.shape[1], 3), np.float32)
    shapes[:, moving] = (parts * swing).T
    shapes[0, moving] = (parts @ low).T
    weights = np.ones_like(modes)
    weights[:, 1:] = (modes - low)[:, 1:] / swing[1:]
    return Basis(shapes, weights)


def _fit(frames: FloatArray, tolerance: float) -> tuple[FloatArray, FloatArray]:
    """Modes, of which the first is constant, and each vertex's part in them (3, vertices, modes)."""
    count, vertices = frames.shape[:2]

    def motion(which: slice | np.ndarray) -> FloatArray:
        """In units of the tolerance."""
        return np.multiply(frames[:, which].T, 1 / (_MARGIN * tolerance), order="C", dtype=np.float32)

    modes = np.full((count, 1), count**-0.5, np.float32)
    sample = motion(slice(None, None, -(-vertices // _SAMPLE)))
    while True:
        modes, parts = _choose_modes(sample, modes)
        if vertices <= _SAMPLE:
            break
        parts, errors = np.empty((3, vertices, modes.shape[1]), np.float32), np.empty(vertices)
        for block in (slice(at, at + _BLOCK) for at in range(0, vertices, _BLOCK)):
            parts[:, block], errors[block] = _project(motion(block), modes)
        if errors.max() <= 1 or modes.shape[1] == count:
            break
        worst = motion(np.argsort(errors)[-min(_SAMPLE // 3, (errors > 1).sum()) :])
        sample = np.concatenate([sample, worst], axis=1)
    return modes, parts * np.float32(_MARGIN * tolerance)


def _choose_modes(motion: FloatArray, modes: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Add modes, and turn those there are, until every vertex is within 1."""
    rows = motion.reshape(-1, len(modes))
    emphasis, turns = np.ones(motion.shape[1], np.float32), 0
    many = len(emphasis) > _MANY
    while True:
        parts = rows @ modes
        misses = (rows - parts @ modes.T).reshape(motion.shape)
        errors, parts = _worst(misses), parts.reshape(3, len(emphasis), -1)
        if modes.shape[1] == len(modes) or (
            errors.max() < _REACH and _pull_in(parts, misses, errors, modes).max() <= 1
        ):
            return modes, parts
        emphasis *= np.clip(errors / errors.max(), 0.3, 1)
        emphasis = np.maximum(emphasis / emphasis.max(), 1e-3)
        furthest = misses[:, np.argsort(errors)[-8:]].reshape(-1, len(modes))
        # Near the goal, turning the modes a few times over often spares more of them.
        turns = (turns + 1) % 3 if errors.max() < 1.5 * _REACH and many else 0
        added = (
            0
            if turns
            else TIER * (2 if errors.max() > 4 * _REACH and modes.shape[1] > TIER else 1)
            - modes.shape[1] % TIER
        )
        new = furthest.T @ np.linalg.eigh(furthest @ furthest.T)[1][:, ::-1][:, :added]
        # One step of subspace iteration. The mean is kept out, so that the first mode stays constant.
        weighted = np.concatenate([parts[..., 1:], misses @ _orthonormal(new)], axis=2) * emphasis[:, None]
        weighted = weighted.reshape(len(rows), -1)
        kept = modes[:, 1:] @ (parts[..., 1:].reshape(len(rows), -1).T.astype(float) @ weighted)
        modes = _orthonormal(np.column_stack([modes[:, 0], kept + misses.reshape(rows.shape).T @ weighted]))


def _orthonormal(columns: FloatArray) -> FloatArray:
    return np.linalg.qr(columns)[0].astype(np.float32)


def _project(motion: FloatArray, modes: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each vertex's parts, and the error that they leave."""
    parts = motion @ modes
    misses = motion - parts @ modes.T
    return parts, _pull_in(parts, misses, _worst(misses), modes)


def _worst(misses: FloatArray) -> FloatArray:
    return np.sqrt(np.einsum("cvf,cvf->vf", misses, misses).max(axis=1))


def _pull_in(parts: FloatArray, misses: FloatArray, errors: FloatArray, modes: FloatArray) -> FloatArray:
    """Change the parts where the error is over 1, by Douglas-Rachford splitting. Gives all errors."""
    errors, out = errors.copy(), np.flatnonzero((errors > 1) & (errors < 2 * _REACH))
    start = guess = misses[:, out]
    for _ in range(_ROUNDS):
        if not len(out):
            break
        inside = guess * (0.9 / np.maximum(np.sqrt(np.einsum("cvf,cvf->vf", guess, guess)), 0.9))
        change = (2 * inside - guess) @ modes
        reached = start + change @ modes.T
        errors[out] = _worst(reached)
        done = errors[out] <= 1
        parts[:, out[done]] -= change[:, done]
        out, start, guess = out[~done], start[:, ~done], (guess + reached - inside)[:, ~done]
    return errors
