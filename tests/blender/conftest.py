"""The add-on, registered once, and a character opened afresh for each test."""

import pytest

import rlmuscle_blender
from rlmuscle_blender.curves import play_action
from rlmuscle_blender.loading import load_character
from tests.blender.scenes import FRAMES, activate


@pytest.fixture(scope="package", autouse=True)
def addon():
    rlmuscle_blender.register()
    yield
    rlmuscle_blender.unregister()


@pytest.fixture(scope="session")
def athlete_file(data_dir):
    return data_dir / "characters" / "anny_lean_male_mixamo.glb"


@pytest.fixture
def athlete(athlete_file):
    """The active armature, squatting, set for a short draft."""
    armature = load_character(athlete_file)
    play_action(armature, "Squat")
    activate(armature)
    settings = armature.rlmuscle
    settings.quality, settings.use_frame_range = "draft", True
    settings.frame_start, settings.frame_end = FRAMES[0], FRAMES[-1]
    return armature
