"""The test characters and clips that benchmarks share. Loading a character needs bpy."""

from functools import cache
from pathlib import Path

from rlmuscle.anatomy import fit_anatomy
from rlmuscle.body import Body
from rlmuscle.rig import map_rig, read_bvh, retarget_motion, sample_motion
from rlmuscle.settings import Settings
from rlmuscle.skeleton import Motion

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
BODIES = ("anny_lean_male_mixamo", "anny_female_makehuman", "anny_heavy_unreal", "anny_child")
ACTIONS = ("Squat", "Walk", "Kick", "Swim", "OverheadLift")
WEIGHT = Settings().emg_weight


@cache
def load(name: str) -> tuple[Body, dict[str, Motion]]:
    """A test character and, for the first, its actions."""
    from rlmuscle_blender import curves, loading, sampling

    armature = loading.load_character(DATA / "characters" / f"{name}.glb")
    sample = sampling.sample_character(armature)
    rig = map_rig(sample.character)
    motions = {}
    for action in ACTIONS if name == BODIES[0] else ():
        curves.play_action(armature, action)
        frames = sampling.whole_range(armature)
        motions[action] = sample_motion(rig, sampling.sample_animation(armature, sample.space, frames))
    return fit_anatomy(rig.figure), motions


def clip_on(body: Body, path: Path, fps: float = 30.0) -> Motion:
    return retarget_motion(read_bvh(path), body.figure.skeleton, fps)
