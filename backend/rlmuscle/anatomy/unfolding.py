"""The last step of a fit: a muscle that the warps have bent too sharply is eased back towards its atlas shape."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

from rlmuscle.anatomy.atlas import rooted
from rlmuscle.anatomy.quality import least_squareness
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Muscle

LEAST_SQUARENESS = 0.1


def unfolded(placed: Muscle, original: Muscle) -> Muscle:
    """`placed`, with just enough of its deformation from `original` smoothed away that no cell is near flat."""
    if least_squareness(placed.control) >= LEAST_SQUARENESS:
        return placed
    rigid = _similar(original.control, placed.control)
    change = placed.control - rigid
    for blur in (0.0, 0.5, 0.7, 1.0, 1.5, 2.5):
        control = rigid + gaussian_filter(change, (blur, 2 * blur, 1 + 2 * blur, 0), mode="nearest")
        if least_squareness(control) >= LEAST_SQUARENESS:
            return rooted(replace(placed, control=control))
    for share in (0.7, 0.4, 0.0):
        eased = rigid + share * (control - rigid)
        if least_squareness(eased) >= LEAST_SQUARENESS:
            break
    return rooted(replace(placed, control=eased))


def _similar(shape: FloatArray, target: FloatArray) -> FloatArray:
    """`shape` turned, scaled and moved to be nearest to `target`."""
    ours, theirs = (net.reshape(-1, 3) - net.mean((0, 1, 2)) for net in (shape, target))
    turned = Rotation.align_vectors(theirs, ours)[0].apply(ours)
    return (turned * np.sum(turned * theirs) / np.sum(turned**2)).reshape(shape.shape) + target.mean(
        (0, 1, 2)
    )
