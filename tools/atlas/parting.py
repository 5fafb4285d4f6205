"""Parts the fitted muscles from each other and from the bones, which their sources run into."""

from dataclasses import replace

import numpy as np

from rlmuscle.anatomy.atlas import Atlas
from rlmuscle.anatomy.lattices import cell_counts
from rlmuscle.anatomy.separation import Separation
from rlmuscle.anatomy.unfolding import unfolded
from rlmuscle.rig.rotations import X
from tools.atlas.build import both_sides

_TETS = 150_000  # on one side
_FEWEST_CELLS = (10, 5, 2)
_GAP = 0.0006  # m; a fit opens it further
_THINNEST = 0.0012  # m, of a cell, which is half a muscle or less
_SQUARE = 0.45
_OUTLINE = 0.04
_KEPT_VOLUME = 0.97  # of what a muscle shares with no other; the rest makes way for the gaps
_MEMORY = (0.3,) * 8 + (0.1,) * 4 + (0.0,) * 4  # of each round


def parted(atlas: Atlas) -> Atlas:
    right = atlas.right_muscles
    cells = np.maximum(cell_counts(right, _TETS), _FEWEST_CELLS)
    separation = Separation(right, cells, atlas.bones.subdivided()[:2], 1.0, _SQUARE, _GAP)
    separation.keep_behind(np.zeros(3), X)
    separation.keep_thickness(_THINNEST)
    found = separation.touching()
    separation.keep_outline(found, _OUTLINE, _KEPT_VOLUME)
    for memory in _MEMORY:
        separation.improve(separation.untangle(found), 40, memory)
        found = separation.touching()
    opened = [unfolded(muscle, wanted=0.3) for muscle in separation.muscles]
    return replace(atlas, muscles=both_sides(opened))
