"""Every humanoid of the test data, from its file to moving skin."""

import numpy as np
import pytest

from rlmuscle.compute import open_device
from rlmuscle.control import find_activations
from rlmuscle.flesh import Deformation
from rlmuscle.flesh.specimens import check_device
from rlmuscle.rig import read_bvh, retarget_motion
from rlmuscle.skeleton import Motion
from tests.anatomy.test_fitting import body_of
from tests.rig.test_characters import LEFT_BONES, load

# The vertices of meshes that must not move.
STILL = {
    "sintel_unreal.glb": np.r_[1633:2383, 24667:25413],
    "godette.vrm": np.r_[2479:3109],
}  # hair, pouch; face


@pytest.mark.parametrize("file", LEFT_BONES)
def test_flesh_moves_the_body_and_opens_no_seam(data_dir, file):
    character, body = load(data_dir / "characters" / file), body_of(data_dir / "characters" / file)
    run = retarget_motion(read_bvh(data_dir / "motions" / "cmu_16_35.bvh"), body.figure.skeleton, 24)
    motion = Motion(run.fps, run.position[5:8], run.rotation[5:8])
    activations = find_activations(body, motion, 0.5)
    flesh = Deformation(body, motion, activations, tets=20_000, device=open_device("cpu", check_device))
    chunk, skin = next(flesh.chunks()), character.skin
    shift = chunk.skin[-1]
    moved = np.linalg.norm(shift, axis=1)
    assert chunk.inverted_tets_max < 0.005 * flesh.tets

    shown = np.unique(skin.triangles)
    assert 0.002 < moved[shown].max() < 0.1  # most at the joints, where the rig's loss is made good
    assert np.median(moved[shown]) < 0.01
    _, first, twin = np.unique(skin.vertices[shown], axis=0, return_index=True, return_inverse=True)
    assert np.abs(shift[shown] - shift[shown[first[twin.ravel()]]]).max() < 1e-5
    assert not moved[STILL.get(file, [])].any()
    names = [name.lower() for name in character.armature.names]
    alone = [bone for bone, name in enumerate(names) if "eye" in name or "hair" in name]
    assert not moved[(skin.weights * np.isin(skin.bones, alone)).sum(axis=1) > 0.5].any()
