"""Places an atlas of muscles and bones inside a character's skin."""

from rlmuscle.anatomy.articulation import articulate
from rlmuscle.anatomy.atlas import reference_figure
from rlmuscle.anatomy.fitting import fit_anatomy, measure_mass
from rlmuscle.anatomy.physique import measure_height

__all__ = ["articulate", "fit_anatomy", "measure_height", "measure_mass", "reference_figure"]
