"""The flesh stage: XPBD multigrid on tetrahedral muscles, and the skin that follows them."""

from rlmuscle.flesh.stage import Deformation

__all__ = ["Deformation"]
