"""The zip builds, installs and simulates, and its wheel holds the whole engine."""

import json
import os
import subprocess
import tomllib
import zipfile

from rlmuscle_blender.engine import default_python
from tests.blender.scenes import ROOT, run_python

INSTALL_AND_SIMULATE = """
import json, sys, bpy
archive, python, character, answer = sys.argv[1:]
bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
bpy.context.preferences.addons["bl_ext.user_default.rlmuscle"].preferences.engine_python = python
bpy.ops.import_scene.gltf(filepath=character)
armature = bpy.context.view_layer.objects.active = bpy.data.objects["Armature"]
settings = armature.rlmuscle
settings.quality, settings.use_frame_range, settings.frame_start, settings.frame_end = "draft", True, 5, 5
status = bpy.ops.rlmuscle.simulate()
keys = bpy.data.objects["Body"].data.shape_keys.key_blocks.keys()
with open(answer, "w") as file:
    json.dump([list(status), keys, sys.modules["rlmuscle"].__file__, list(sys.modules)], file)
"""


def test_the_manifest_and_the_package_have_one_version():
    manifest, package = (
        tomllib.loads((ROOT / name).read_text()) for name in ("blender_manifest.toml", "pyproject.toml")
    )
    assert manifest["version"] == package["project"]["version"]


def test_the_wheel_holds_every_file_of_the_packages(dist):
    homes = {"backend/": "", "policies/": "rlmuscle_policies/", "rlmuscle_blender/": "rlmuscle_blender/"}
    with zipfile.ZipFile(next(dist.glob("*.whl"))) as wheel:
        shipped = set(wheel.namelist())
    for source, target in homes.items():
        listing = subprocess.run(
            ["git", "ls-files"], cwd=ROOT / source, capture_output=True, text=True, check=True
        )
        assert {target + name for name in listing.stdout.splitlines()} <= shipped


def test_the_installed_extension_simulates_one_frame(dist, athlete_file, tmp_path):
    profile, answer = tmp_path / "profile", tmp_path / "answer.json"
    profile.mkdir()
    environment = os.environ | {"BLENDER_USER_RESOURCES": str(profile), "RLMUSCLE_PYTHON": "overruled"}
    arguments = next(dist.glob("*.zip")), default_python(), athlete_file, answer
    run = run_python("-c", INSTALL_AND_SIMULATE, *arguments, env=environment, cwd=tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
    status, keys, engine_file, modules = json.loads(answer.read_text())
    assert status == ["FINISHED"]
    assert keys == ["RLM_Basis", "RLM_0_000"]
    assert engine_file.startswith(str(profile))
    assert not {"torch", "numba", "scipy", "mujoco", "rlmuscle_blender"} & set(modules)
