"""Packs the bases of a mesh's pieces into `wire.Tiers`, with two numbers in each float."""

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.basis import TIER, fit_basis
from rlmuscle.wire import Tiers

_WHOLE, _FRACTION = 8190, 0.49  # the ranges of the two numbers: about 14 and 10 of a float's 24 bits
_FIT = 0.96  # of the tolerance; the rest is for the packing


def fit_tiers(frames: FloatArray, tolerance: float) -> Tiers:
    """For one piece (frames, vertices, 3). The strong shapes get the many bits, and the weak ones the few."""
    basis = fit_basis(frames, _FIT * tolerance)
    shapes, weights = basis.shapes.reshape(len(basis.shapes), 3 * frames.shape[1]), basis.weights.T
    tiers = -(-len(shapes) // (2 * TIER))
    (shapes_packed, shape_scales), (weights_packed, weight_scales) = (
        _packed(a, tiers * TIER) for a in (shapes, weights)
    )
    scales = shape_scales * weight_scales
    played = (_unpacked(weights_packed) * scales[:, None]).T @ _unpacked(shapes_packed)
    misses = played.reshape(frames.shape) - frames
    if np.einsum("fvc,fvc->fv", misses, misses).max() > (0.995 * tolerance) ** 2:  # so one number in each
        tiers = -(-len(shapes) // TIER)
        shapes_packed, weights_packed = (_padded(a, tiers * TIER) for a in (shapes, weights))
        scales = np.repeat(np.array([1, 0], np.float32), tiers * TIER)
    count, vertices = frames.shape[:2]
    return Tiers(
        np.full(vertices, tiers, np.int32),
        np.tile(np.arange(tiers, dtype=np.int32), vertices),
        shapes_packed.reshape(tiers * TIER, vertices, 3).swapaxes(0, 1).reshape(-1, TIER, 3),
        weights_packed.T.reshape(count, tiers, TIER),
        scales.reshape(2, tiers, TIER),
    )


def join_tiers(parts: list[Tiers], pieces: list[IntArray], vertices: int) -> Tiers:
    """One mesh's from those of its pieces, each a list of vertices. Any others stay still."""
    owners = np.concatenate([np.repeat(piece, part.depth) for part, piece in zip(parts, pieces, strict=True)])
    firsts = np.cumsum([0, *(part.weights.shape[1] for part in parts[:-1])], dtype=np.int32)
    order = np.argsort(owners, kind="stable")
    return Tiers(
        np.bincount(owners, minlength=vertices).astype(np.int32),
        np.concatenate([part.tier + first for part, first in zip(parts, firsts, strict=True)])[order],
        np.concatenate([part.shapes for part in parts])[order],
        np.concatenate([part.weights for part in parts], axis=1),
        np.concatenate([part.scales for part in parts], axis=1),
    )


def _padded(rows: FloatArray, count: int) -> FloatArray:
    return np.pad(rows, ((0, count - len(rows)), (0, 0)))


def _packed(rows: FloatArray, count: int) -> tuple[FloatArray, FloatArray]:
    """`count` rows that hold up to twice as many, and the scale of each of those."""
    rows = _padded(rows, 2 * count)
    ranges = np.repeat(np.array([_WHOLE, _FRACTION], np.float32), count)
    scales = np.maximum(np.abs(rows).max(axis=1), 1e-9) / ranges
    whole, fraction = np.split(rows / scales[:, None], 2)
    return np.round(whole - fraction) + fraction, scales


def _unpacked(packed: FloatArray) -> FloatArray:
    return np.concatenate([packed, packed - np.round(packed)])
