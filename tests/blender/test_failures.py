"""Whatever goes wrong gets one clear message, and leaves the scene, an earlier bake and no process."""

import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import bpy
import numpy as np
import psutil
import pytest

from rlmuscle.errors import InputError
from rlmuscle_blender import console
from rlmuscle_blender.bakes import playing_bakes
from rlmuscle_blender.baking import write_bake
from rlmuscle_blender.engine import EngineError
from rlmuscle_blender.exporting import export
from rlmuscle_blender.loading import load_character, new_file
from rlmuscle_blender.sampling import MAX_FRAMES
from rlmuscle_blender.simulation import simulate
from rlmuscle_blender.staleness import changes
from rlmuscle_blender.steps import Status, finish
from tests.blender.scenes import (
    FRAMES,
    activate,
    bake_made_up,
    deliver_made_up,
    made_up_delivery,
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
    bpy.ops.object.empty_add()


def no_skin(armature, body):
    body.vertex_groups.clear()


def no_frames(armature, body):
    armature.rlmuscle.frame_end = armature.rlmuscle.frame_start - 1


def no_motion(armature, body):
    armature.animation_data_clear()
    for bone in armature.pose.bones:
        bone.matrix_basis.identity()
    armature.rlmuscle.use_frame_range = False


def too_many_frames(armature, body):
    armature.rlmuscle.frame_end = armature.rlmuscle.frame_start + MAX_FRAMES


def rest_position(armature, body):
    armature.data.pose_position = "REST"


def wrong_units(armature, body):
    armature.scale *= 100


def remesh_first(armature, body):
    body.modifiers.new("Remesh", "REMESH").mode = "BLOCKS"
    body.modifiers.move(1, 0)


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
        (remesh_first, "'Remesh' ahead of its Armature"),
        (absolute_keys, "absolute shape keys"),
        (mesh_left_behind, "does not move with"),
    ],
)
def test_the_button_refuses(open_athlete, spoil, message):
    athlete = open_athlete()
    bake_made_up(athlete)
    spoil(athlete, bpy.data.objects["Body"])
    bpy.context.scene.frame_set(FRAMES[0])
    before = snapshot()
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.rlmuscle.simulate()
    assert_nothing_is_left(before)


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
    with pytest.raises(EngineError, match="stopped before"):
        finish(simulate(athlete), lambda status: [worker.kill() for worker in workers() if status.waiting])
    assert_nothing_is_left(before)


@pytest.mark.parametrize("waiting", [False, True])
def test_cancelling_ends_the_worker(open_athlete, waiting):
    bake_made_up(athlete := open_athlete())
    before = snapshot()
    with closing(simulate(athlete)) as steps:
        next(status for status in steps if status.waiting == waiting and (status.fraction or waiting))
        assert len(workers()) == 1
    assert_nothing_is_left(before)


@pytest.mark.parametrize(("form", "stride"), [("compact", 9), ("pc2", 23)])
def test_cancelling_at_any_step_of_writing_leaves_the_earlier_bake(open_athlete, tmp_path, form, stride):
    athlete, body = open_athlete(), bpy.data.objects["Body"]
    athlete.rlmuscle.cache_folder = str(tmp_path)
    deliver_made_up(athlete, form)
    count = len(list(made_up_delivery(athlete, form)[0]))
    skin, before = shown_vertices(body, FRAMES[0]), snapshot()
    for done in range(count, 0, -stride):
        with closing(made_up_delivery(athlete, form)[0]) as steps:
            assert len(list(islice(steps, done))) == done
        assert snapshot() == before
        assert (shown_vertices(body, FRAMES[0]) == skin).all()
    assert not list(tmp_path.rglob(".rlmuscle-*"))


def test_a_full_disk_leaves_the_earlier_bake_and_no_part_of_a_file(open_athlete, tmp_path):
    resource = pytest.importorskip("resource")
    bake_made_up(athlete := open_athlete())
    athlete.rlmuscle.cache_folder = str(tmp_path)
    before, limits = snapshot(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        with pytest.raises(OSError):
            deliver_made_up(athlete, "pc2")
        with pytest.raises(RuntimeError, match="too large"):
            bpy.ops.rlmuscle.simulate()
        with pytest.raises(OSError):
            finish(export(athlete, tmp_path / "out.glb"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_nothing_is_left(before)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "leave",
    [lambda armature: bpy.data.objects.remove(armature), lambda armature: new_file()],
    ids=["deleted", "closed"],
)
def test_a_character_that_has_gone_is_not_baked(open_athlete, leave):
    steps = made_up_delivery(athlete := open_athlete())[0]
    leave(athlete)
    before = snapshot()
    with pytest.raises(InputError, match="left the scene"):
        finish(steps)
    assert_nothing_is_left(before)


def test_an_undo_in_mid_bake_does_no_harm_and_the_bake_can_be_undone(open_athlete):
    athlete = open_athlete()
    steps, plain = made_up_delivery(athlete)[0], shown_vertices(bpy.data.objects["Body"], FRAMES[0])
    bpy.ops.ed.undo_push()
    athlete.location.x += 1
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    before = snapshot()
    assert not changes(playing_bakes(finish(steps))[0])
    assert 0.005 < np.abs(shown_vertices(bpy.data.objects["Body"], FRAMES[0]) - plain).max() < 0.05
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert snapshot() == before


def test_a_signal_that_is_swallowed_still_cancels(monkeypatch):
    monkeypatch.setattr(console, "_signals", [])

    def steps():
        with suppress(KeyboardInterrupt):
            console._stop(signal.SIGTERM, None)
        yield Status("Working", 0.5)

    with pytest.raises(KeyboardInterrupt):
        console.run_steps(steps())


@pytest.mark.parametrize("end", [subprocess.Popen.terminate, subprocess.Popen.kill])
def test_the_worker_ends_with_its_host(athlete_file, tmp_path, end):
    bake = ["bake", athlete_file, "--quality", "high", "--frames", "0:500", "-o", tmp_path / "out.blend"]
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
