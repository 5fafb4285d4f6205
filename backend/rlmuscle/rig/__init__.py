"""Maps any humanoid rig, and any BVH clip, to the canonical skeleton. It needs NumPy alone."""

from rlmuscle.rig.animating import animate, retarget
from rlmuscle.rig.bvh import Clip, read_bvh
from rlmuscle.rig.humanoid import NotHumanoid
from rlmuscle.rig.mapping import Rig, map_rig, sample_motion
from rlmuscle.rig.retargeting import retarget_motion

__all__ = [
    "Clip",
    "NotHumanoid",
    "Rig",
    "animate",
    "map_rig",
    "read_bvh",
    "retarget",
    "retarget_motion",
    "sample_motion",
]
