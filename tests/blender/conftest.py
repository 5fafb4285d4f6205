"""The add-on, registered once, and a character opened afresh for each test."""

import bpy
import pytest

import rlmuscle_blender
from rlmuscle_blender.curves import play_action
from rlmuscle_blender.loading import load_character
from tests.blender.scenes import FRAMES, ROOT, activate, run_python


@pytest.fixture(scope="package", autouse=True)
def addon():
    rlmuscle_blender.register()
    yield
    rlmuscle_blender.unregister()


@pytest.fixture(scope="session")
def athlete_file(data_dir):
    return data_dir / "characters" / "anny_lean_male_mixamo.glb"


def _squatting(athlete_file):
    armature = load_character(athlete_file)
    play_action(armature, "Squat")
    activate(armature)
    settings = armature.rlmuscle
    settings.quality, settings.use_frame_range = "draft", True
    settings.frame_start, settings.frame_end = FRAMES[0], FRAMES[-1]
    return armature


@pytest.fixture
def athlete(athlete_file):
    """The active armature in an unsaved file, squatting, set for a short draft."""
    return _squatting(athlete_file)


@pytest.fixture(scope="package")
def open_athlete(addon, athlete_file, tmp_path_factory):
    """Opens the same from a saved file, which is quicker."""
    path = tmp_path_factory.mktemp("athlete") / "athlete.blend"
    _squatting(athlete_file).animation_data.use_nla = True
    tracks = bpy.context.object.animation_data.nla_tracks
    for track in tracks[:]:
        tracks.remove(track)
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)

    def open_file():
        bpy.ops.wm.open_mainfile(filepath=str(path))
        return bpy.data.objects["Armature"]

    return open_file


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    """A folder with the extension's zip and the engine's wheel."""
    folder = tmp_path_factory.mktemp("dist")
    run = run_python(ROOT / "tools" / "build_extension.py", folder)
    assert run.returncode == 0, run.stdout + run.stderr
    return folder
