"""Makes the skin follow the muscles under it.

A skin vertex moves with a blend of the nearest, shallowest points of muscle and bone. Over firm muscle it
also takes on the relief: soft muscle gives way to the skin, and firm muscle shapes it.
"""

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body
from rlmuscle.flesh.kernels.excitation import firmness
from rlmuscle.flesh.underlay import Underlay
from rlmuscle.results import MuscleSurface
from rlmuscle.rig.rotations import unit

DRAG = 0.25  # share of a muscle's motion along its own surface that the skin takes on
# The skin's rise over that of the muscle under it. Skin holds soft muscle back, and beside firm muscle the
# deeper ones swell as well.
SOFT_SWELLING = 0.6
FIRM_SWELLING = 2.1
HOLLOWING = 0.5  # share of a muscle's sinking that the skin follows; it spans the rest
FARTHEST = 0.013  # that the skin's own tension lets it move, over the body's height
FOLDING = 12.0  # the middle of a right-angled bend moves a third as far as open skin


class SkinBinding:
    def __init__(self, body: Body, surface: MuscleSurface) -> None:
        underlay = Underlay(body, surface)
        blend = underlay.blend()
        self._sources = np.unique(blend.indices[blend.indices < len(surface.vertices)])  # bones do not shift
        self._blend = blend[:, self._sources].astype(np.float32)
        self._muscle = surface.muscle[self._sources]
        self._normals = underlay.normals[self._sources].astype(np.float32)
        self._relief = (underlay.relief()[:, None] * unit(blend @ underlay.normals)).astype(np.float32)
        carried = body.figure.weights + 2 * blend @ underlay.weights + 1e-9  # wider at joints than the rig's
        self._weights = (carried / carried.sum(1, keepdims=True)).astype(np.float32)
        self._farthest = FARTHEST * body.height

    def follow(self, shift: FloatArray, activation: FloatArray, turns: FloatArray) -> FloatArray:
        """The skin's correction (skin vertices, 3) for a shift of the muscles' surface, both at rest.

        `activation` is by muscle, and `turns` (segments, 4) are the pose's quaternions.
        """
        shift = shift.take(self._sources, axis=0)
        firm = (activation / firmness(activation)).astype(np.float32).take(self._muscle)
        rise = _dot(shift, self._normals)
        swelling = SOFT_SWELLING + (FIRM_SWELLING - SOFT_SWELLING) * firm
        beyond_drag = np.maximum(swelling * rise, HOLLOWING * rise) - DRAG * rise
        moved = self._blend @ (DRAG * shift + beyond_drag[:, None] * self._normals)
        moved += (self._blend @ firm)[:, None] * self._relief

        # A blend of turns shrinks where the skin folds over a joint. The rig crumples it enough there.
        blended = self._weights @ turns.astype(np.float32)
        farthest = self._farthest / (1 + FOLDING * np.maximum(1 - _dot(blended, blended), 0))
        return moved / np.sqrt(1 + _dot(moved, moved) / farthest**2)[:, None]


def _dot(a: FloatArray, b: FloatArray) -> FloatArray:
    return np.einsum("vi,vi->v", a, b)
