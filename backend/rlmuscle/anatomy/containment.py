"""The third step of a fit: whatever still shows through the skin is pressed back under it."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from rlmuscle.anatomy.atlas import Atlas
from rlmuscle.anatomy.envelope import Envelope
from rlmuscle.anatomy.proportions import pair, size_against_atlas
from rlmuscle.anatomy.quality import muscle_surfaces
from rlmuscle.arrays import FloatArray
from rlmuscle.skeleton import INDEX

# Lengths are metres on a body of the atlas's size.
_MARGIN = 0.002  # the least depth under the skin
_RADII = np.geomspace(0.08, 0.035, 10)  # of each round's dents
_STEEPEST = 0.15  # a dent's depth over its radius, far from the 0.58 that would fold


def press_inside(atlas: Atlas, envelope: Envelope) -> Atlas:
    size = size_against_atlas(atlas.skeleton)
    points, weights = atlas.points()
    # Muscles are sampled on their surfaces; bones and cords are their own samples, except in the extremities.
    loose = weights[:, [INDEX["head"], *pair("hand"), *pair("foot"), *pair("toes")]].sum(1) > 0.8
    firm = np.isin(atlas.point_kinds(), ("bone", "cord")) & ~loose
    watched = slice(None)
    for radius in _RADII * size:
        samples = np.vstack([muscle_surfaces(atlas.muscles), points[firm]])[watched]
        depth, inward = envelope.depth(samples)
        if isinstance(watched, slice):
            watched = np.flatnonzero(depth < 0.02 * size)
        shallow = depth < _MARGIN * size
        if not shallow.any():
            break
        push = np.minimum(1.5 * (1.3 * _MARGIN * size - depth[shallow]), _STEEPEST * radius)
        points = points + _dents(points, samples[shallow], push, inward[shallow], radius)
        atlas = atlas.with_points(points)
    return atlas


def _dents(
    points: FloatArray, centres: FloatArray, push: FloatArray, inward: FloatArray, radius: float
) -> FloatArray:
    """A smooth displacement of `points` that is about `push * inward` at the centres, and ends at `radius`."""
    tree = KDTree(centres)

    def kernel(at: KDTree) -> sparse.coo_array:
        pairs = at.sparse_distance_matrix(tree, radius, output_type="ndarray")
        return sparse.coo_array(
            ((1 - (pairs["v"] / radius) ** 2) ** 3, (pairs["i"], pairs["j"])), (at.n, tree.n)
        )

    return kernel(KDTree(points)) @ (inward * (push**2 / (kernel(tree) @ push))[:, None])
