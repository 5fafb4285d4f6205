"""Whatever goes wrong gets one clear message, and leaves the scene, an earlier bake and no process."""

import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import bpy
import psutil
import pytest

from rlmuscle.errors import InputError
from rlmuscle_blender.baking import write_bake
from rlmuscle_blender.engine import EngineError
from rlmuscle_blender.loading import load_character, new_file
from rlmuscle_blender.sampling import MAX_FRAMES
from rlmuscle_blender.simulation import Simulation
from tests.blender.scenes import (
    FRAMES,
    activate,
    bake_made_up,
    made_up_result,
    sampled,
    shown_vertices,
    snapshot,
)


def workers(host=None):
    return [
        p
        for p in psutil.Process(host).children()
        if p.status() != "zombie" and "rlmuscle.worker" in p.cmdline()
    ]


def assert_nothing_is_left(before):
    assert snapshot() == before
    assert not workers()
    assert not list(Path(bpy.app.tempdir).glob("rlmuscle-*"))


def no_armature(armature, body):
    activate(bpy.data.objects["Icosphere"])


def no_skin(armature, body):
    body.vertex_groups.clear()


def no_frames(armature, body):
    armature.rlmuscle.frame_end = armature.rlmuscle.frame_start - 1


def no_motion(armature, body):
    armature.animation_data_clear()
    armature.rlmuscle.use_frame_range = False


def too_many_frames(armature, body):
    armature.rlmuscle.frame_end = armature.rlmuscle.frame_start + MAX_FRAMES


def rest_position(armature, body):
    armature.data.pose_position = "REST"


def wrong_units(armature, body):
    armature.scale *= 100


def mirror(armature, body):
    body.modifiers.new("Mirror", "MIRROR")
    body.modifiers.move(1, 0)


def remesh_first(armature, body):
    body.modifiers.new("Remesh", "REMESH").mode = "BLOCKS"
    body.modifiers.move(1, 0)


def shared_data(armature, body):
    bpy.data.objects.new("Twin", body.data)


def absolute_keys(armature, body):
    body.data.shape_keys.use_relative = False


def mesh_left_behind(armature, body):
    body.parent = None
    armature.driver_add("location", 0).driver.expression = "frame / 10"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (no_armature, "has no armature"),
        (no_skin, "No visible mesh is skinned"),
        (no_frames, "has no frames"),
        (no_motion, "does not move in frames"),
        (too_many_frames, "limit for this skin is 10,000"),
        (rest_position, "Rest Position"),
        (wrong_units, "measures 181 m"),
        (mirror, "'Mirror'. Apply"),
        (remesh_first, "'Remesh' ahead of its Armature"),
        (shared_data, "Make Single User"),
        (absolute_keys, "absolute shape keys"),
        (mesh_left_behind, "does not move with"),
    ],
)
def test_the_button_refuses(athlete, spoil, message):
    bake_made_up(athlete)
    spoil(athlete, bpy.data.objects["Body"])
    before = snapshot()
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.rlmuscle.simulate()
    assert_nothing_is_left(before)


def test_a_linked_character_is_refused(athlete, tmp_path):
    library = str(tmp_path / "library.blend")
    bpy.ops.wm.save_as_mainfile(filepath=library, copy=True)
    new_file()
    with bpy.data.libraries.load(library, link=True) as (_, linked):
        linked.objects = ["Armature", "Body"]
    for obj in linked.objects:
        bpy.context.scene.collection.objects.link(obj)
    activate(obj)
    with pytest.raises(RuntimeError, match="linked from another file"):
        bpy.ops.rlmuscle.simulate()


def test_the_engines_refusal_reaches_the_user(data_dir):
    activate(load_character(data_dir / "characters" / "fox_quadruped.glb"))
    before = snapshot()
    with pytest.raises(RuntimeError, match="humanoid"):
        bpy.ops.rlmuscle.simulate()
    assert_nothing_is_left(before)


def test_a_missing_python_is_named(athlete, monkeypatch, tmp_path):
    monkeypatch.setenv("RLMUSCLE_PYTHON", str(tmp_path / "no python"))
    before = snapshot()
    with pytest.raises(RuntimeError, match=r"Cannot run .*no python.*preferences"):
        bpy.ops.rlmuscle.simulate()
    assert_nothing_is_left(before)


def test_a_python_without_the_engine_is_named(athlete, monkeypatch, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    monkeypatch.setenv(
        "RLMUSCLE_PYTHON", str(tmp_path / ("Scripts" if sys.platform == "win32" else "bin") / "python")
    )
    with pytest.raises(RuntimeError, match="engine is not installed"):
        bpy.ops.rlmuscle.simulate()


def test_a_killed_worker_leaves_the_earlier_bake(athlete):
    bake_made_up(athlete)
    before = snapshot()
    with closing(Simulation(athlete)) as simulation, pytest.raises(EngineError, match="stopped before"):
        simulation.wait(lambda *_: [worker.kill() for worker in workers()])
    assert_nothing_is_left(before)


def test_cancelling_ends_the_worker(athlete):
    bake_made_up(athlete)
    before = snapshot()
    with closing(Simulation(athlete)):
        assert len(workers()) == 1
    assert_nothing_is_left(before)


def test_a_deleted_character_is_not_baked(athlete):
    with closing(Simulation(athlete)) as simulation, pytest.raises(InputError, match="left the scene"):
        bpy.data.objects.remove(athlete)
        simulation.bake()


@pytest.mark.parametrize("end", [subprocess.Popen.terminate, subprocess.Popen.kill])
def test_the_worker_ends_with_its_host(athlete_file, tmp_path, end):
    bake = ["bake", athlete_file, "--quality", "high", "--frames", "0:5000", "-o", tmp_path / "out.blend"]
    with subprocess.Popen([sys.executable, "-m", "rlmuscle_blender", *bake]) as host:
        while not (running := workers(host.pid)):
            assert host.poll() is None
            time.sleep(0.05)
        end(host)
    psutil.wait_procs(running, timeout=2)
    assert not running[0].is_running() or running[0].status() == "zombie"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("earlier", [False, True])
def test_a_failure_late_in_writing_leaves_the_file_as_it_was(athlete, earlier):
    if earlier:
        bake_made_up(athlete)
        athlete.rlmuscle.view = "MUSCLES"
    sample = sampled(athlete)[0]
    outcome, windows = made_up_result(sample)
    windows[-1] = replace(windows[-1], muscles=windows[-1].skins[0])  # the last keys do not fit their mesh
    before = snapshot()
    with pytest.raises(ValueError, match="broadcast"):
        write_bake(athlete, sample, FRAMES, outcome, windows)
    assert snapshot() == before


def test_a_second_bake_plays_like_the_first_under_the_same_names(athlete):
    bake_made_up(athlete)
    before, skin = snapshot(), shown_vertices(bpy.data.objects["Body"], FRAMES[4])
    bake_made_up(athlete)
    assert snapshot() == before
    assert (shown_vertices(bpy.data.objects["Body"], FRAMES[4]) == skin).all()
