"""Places an atlas of muscles and bones inside a character's skin."""

from rlmuscle.anatomy.atlas import reference_figure
from rlmuscle.anatomy.fitting import fit_anatomy

__all__ = ["fit_anatomy", "reference_figure"]
