"""The third step of a fit: whatever still shows through the skin is pressed back under it."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from rlmuscle.anatomy.atlas import Atlas
from rlmuscle.anatomy.envelope import Envelope
from rlmuscle.anatomy.proportions import EXTREMITIES, size_against_atlas
from rlmuscle.anatomy.quality import face_sampler
from rlmuscle.arrays import BoolArray, FloatArray
from rlmuscle.skeleton import INDEX

# Lengths are metres on a body of the atlas's size.
_MARGIN = 0.002  # the least depth under the skin
_RADII = np.geomspace(0.08, 0.03, 14)  # of each round's dents
_STEEPEST = 0.13  # a dent's depth over its radius, far from the 0.58 that would fold


def press_inside(atlas: Atlas, envelope: Envelope) -> Atlas:
    size = size_against_atlas(atlas.skeleton)
    points, weights = atlas.points()
    # Muscles are sampled on their surfaces; bones and cords are their own samples, except in the extremities.
    loose = weights[:, EXTREMITIES].sum(1) > 0.8
    kinds = atlas.point_kinds()
    identity = sparse.eye_array(len(points), format="csr")
    faces = sparse.block_diag([face_sampler(muscle.control.shape[:3]) for muscle in atlas.muscles])
    sampler = sparse.vstack(
        [faces @ identity[kinds == "muscle"], identity[np.isin(kinds, ("bone", "cord")) & ~loose]]
    ).tocsr()

    # A point on the midline is as near to the left as to the right, so the way in is taken on both sides.
    aside = 1e-4 * size * atlas.skeleton.orientation[INDEX["pelvis"], :, 0]
    least_depth = np.zeros(sampler.shape[0])  # a bound, so that only doubtful samples are measured again
    for radius in _RADII * size:
        doubtful = np.flatnonzero(least_depth < _MARGIN * size)
        samples = sampler[doubtful] @ points
        least_depth[doubtful] = envelope.depth(samples)[0]
        lack = _MARGIN * size - least_depth[doubtful]
        worst = np.flatnonzero(lack > 0)
        if not len(worst):
            break
        worst = worst[_peaks(samples[worst], lack[worst], radius / 4)]
        push = np.minimum(1.3 * lack[worst] + 0.5 * _MARGIN * size, _STEEPEST * radius)
        inward = (envelope.depth(samples[worst] + aside)[1] + envelope.depth(samples[worst] - aside)[1]) / 2
        shift = _dents(points, samples[worst], push, inward, radius)
        points = points + shift
        least_depth -= np.linalg.norm(sampler @ shift, axis=1)
    return atlas.with_points(points)


def _peaks(points: FloatArray, values: FloatArray, radius: float) -> BoolArray:
    """Which values are about the greatest within `radius`."""
    pairs = KDTree(points).query_pairs(radius, output_type="ndarray")
    greatest = values.copy()
    np.maximum.at(greatest, pairs, values[pairs[:, ::-1]])
    return values >= 0.9 * greatest


def _dents(
    points: FloatArray, centres: FloatArray, push: FloatArray, inward: FloatArray, radius: float
) -> FloatArray:
    """A smooth displacement of `points` that is about `push * inward` at the centres and 0 by `radius`."""
    tree = KDTree(centres)

    def kernel(at: KDTree) -> sparse.coo_array:
        pairs = at.sparse_distance_matrix(tree, radius, output_type="ndarray")
        return sparse.coo_array(
            ((1 - (pairs["v"] / radius) ** 2) ** 3, (pairs["i"], pairs["j"])), (at.n, tree.n)
        )

    return kernel(KDTree(points)) @ (inward * (push**2 / (kernel(tree) @ push))[:, None])
