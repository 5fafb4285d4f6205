"""Maps any humanoid rig, and any BVH clip, to the canonical skeleton. It needs NumPy alone."""

from rlmuscle.rig.mapping import Rig, map_rig, sample_motion

__all__ = ["Rig", "map_rig", "sample_motion"]
