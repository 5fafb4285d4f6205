"""What counts as body, on real characters."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rlmuscle.rig import map_rig
from rlmuscle.skeleton import INDEX
from tests.rig.test_characters import LEFT_BONES, load


def test_a_backpack_is_left_out_and_the_clothes_are_not(data_dir: Path) -> None:
    character = load(data_dir / "characters" / "godette.vrm")
    skin, figure = character.skin, map_rig(character).figure

    def share(prefix: str | tuple[str, ...]) -> np.ndarray:
        named = np.array([name.startswith(prefix) for name in character.armature.names])
        return (skin.weights * named[skin.bones]).sum(axis=1)

    behind = (share("backpack") > 0.9) & (skin.vertices[:, 1] < -0.12)
    assert behind.sum() > 200 and not figure.weights[behind].any()
    assert not behind[figure.triangles].any()
    assert figure.weights[share(("pelvis", "thigh", "upper_arm", "shin")) > 0.5].any(axis=1).all()


def test_hair_that_is_weighted_to_the_back_stays_with_the_head(data_dir: Path) -> None:
    character = load(data_dir / "characters" / "sintel_unreal.glb")
    hair = np.arange(1633, 1633 + 750)  # the second mesh
    ends = hair[np.argsort(character.skin.vertices[hair, 2])[:40]]
    bones = character.skin.bones.copy()
    bones[ends] = character.armature.names.index("spine_03")
    figure = map_rig(replace(character, skin=replace(character.skin, bones=bones))).figure
    assert figure.weights[hair, INDEX["head"]].min() >= 0.5


@pytest.mark.parametrize("file", [file for file in LEFT_BONES if not file.startswith(("godette", "sintel"))])
def test_a_character_that_carries_nothing_is_all_body(data_dir: Path, file: str) -> None:
    character = load(data_dir / "characters" / file)
    np.testing.assert_array_equal(map_rig(character).figure.triangles, character.skin.triangles)
