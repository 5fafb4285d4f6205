"""`rlmuscle bake`, on the real engine."""

import csv
import json
import shutil
from types import SimpleNamespace

import bpy
import numpy as np
import pytest

from rlmuscle_blender.curves import action_curves
from rlmuscle_blender.loading import load_character, new_file
from rlmuscle_blender.outputs import write_activations
from tests.blender.scenes import FRAMES, ROOT, activate, run_python, shown_vertices

REPORT_KEYS = {
    *("muscles", "tets", "substeps", "frames", "device", "seconds", "solve_ms_per_frame"),
    *("tracking_error_deg", "reserve_share", "volume_error_max", "inverted_tets_max", "warnings"),
}
PLAY = """
import sys, bpy, numpy
bpy.ops.wm.open_mainfile(filepath=sys.argv[1], use_scripts=False)
bpy.data.objects["RLM_Muscles"].hide_viewport = False
bpy.context.scene.frame_set(int(sys.argv[2]))
graph = bpy.context.evaluated_depsgraph_get()
numpy.savez(
    sys.argv[3],
    skin=[vertex.co[:] for vertex in bpy.data.objects["Body"].evaluated_get(graph).data.vertices],
    colours=[material.diffuse_color[:] for material in bpy.data.objects["RLM_Muscles"].data.materials],
    wants_scripts=bpy.app.autoexec_fail,
)
"""


def rlmuscle(*arguments, **options):
    return run_python("-m", "rlmuscle_blender", *arguments, **options)


@pytest.fixture(scope="module")
def baked(athlete_file, tmp_path_factory):
    """A folder with the outputs."""
    folder = tmp_path_factory.mktemp("bäke 'it'")
    options = ["--action", "Squat", "--frames", f"{FRAMES[0]}:{FRAMES[-1]}", "--quality", "draft"]
    outputs = ["-o", "squat #1.blend", "--activations", "squat.csv", "--report", "squat.json"]
    outputs += ["--export", "squat.glb"]
    run = rlmuscle("bake", athlete_file, *options, "--emg-weight", "0.3", *outputs, cwd=folder)
    assert run.returncode == 0, run.stderr
    return folder


def test_the_outputs_agree_with_one_another(baked):
    assert {path.name for path in baked.iterdir()} == {
        "squat #1.blend",
        "squat.csv",
        "squat.json",
        "squat.glb",
    }
    report = json.loads((baked / "squat.json").read_text())
    header, *rows = csv.reader((baked / "squat.csv").read_text().splitlines())
    table = np.array(rows, float)
    assert report.keys() >= REPORT_KEYS and report["export_error_mm"] <= 0.5
    assert header[0] == "frame" and "gastrocnemius_medialis.R" in header
    assert table.shape == (report["frames"], 1 + report["muscles"])
    assert table[:, 0].tolist() == list(FRAMES)

    load_character(baked / "squat #1.blend")
    curves = action_curves(bpy.data.objects["RLM_Muscles"].animation_data.action)
    assert [curve.data_path for curve in curves] == [f'["{name}"]' for name in header[1:]]
    keyed = [[curve.evaluate(frame) for curve in curves] for frame in FRAMES]
    np.testing.assert_allclose(keyed, table[:, 1:], atol=1e-4)


def test_another_form_of_the_bake_comes_from_the_cache_and_moves_with_its_file(baked, athlete_file, tmp_path):
    (tmp_path / "farm").mkdir()
    options = [
        "--action",
        "Squat",
        "--frames",
        f"{FRAMES[0]}:{FRAMES[-1]}",
        "--quality",
        "draft",
        "--emg-weight",
        "0.3",
    ]
    options += ["--bake-to", "pc2", "-o", "farm/shot.blend", "--report", "report.json"]
    run = rlmuscle("bake", athlete_file, *options, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert json.loads((tmp_path / "report.json").read_text())["reused"] == ["anatomy", "control"]
    shown = []
    for path in (baked / "squat #1.blend", (tmp_path / "farm").rename(tmp_path / "home") / "shot.blend"):
        load_character(path).rlmuscle.view = "MUSCLES"
        names = ("Body", "RLM_Muscles", "RLM_Bones")
        shown.append(
            [np.vstack([shown_vertices(bpy.data.objects[name], f) for name in names]) for f in FRAMES]
        )
    assert 0 < np.linalg.norm(np.subtract(*shown), axis=2).max() <= 0.5e-3
    assert "Armature-Squat-1" in rlmuscle("cache", path).stdout


def test_the_documented_program_runs(baked, athlete_file, tmp_path):
    pytest.importorskip(
        "mujoco", reason="the program runs the engine itself, which the second environment lacks"
    )
    shutil.copyfile(athlete_file, tmp_path / "hero.glb")
    program = (ROOT / "docs" / "python.md").read_text(encoding="utf-8").split("```python")[1].split("```")[0]
    run = run_python("-c", program, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert 0.05 < float(run.stdout.partition("peak activation")[2].split()[0]) <= 1


def test_a_muscles_name_stays_text_in_the_table(tmp_path):
    outcome = SimpleNamespace(surface=SimpleNamespace(names=("=1+1", 'a, "b"')), activations=np.zeros((1, 2)))
    write_activations(tmp_path / "a.csv", range(1), outcome)
    assert next(csv.reader((tmp_path / "a.csv").read_text().splitlines())) == ["frame", "'=1+1", 'a, "b"']


def test_a_baked_file_is_plotted(baked, tmp_path):
    run = rlmuscle("plot", baked / "squat #1.blend", "--muscles", "soleus", "-o", "plot.svg", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    picture = (tmp_path / "plot.svg").read_text()
    assert "soleus" in picture and "vastus" not in picture


def test_the_button_gives_what_the_file_plays_without_the_addon(baked, athlete, tmp_path):
    body, frame = bpy.data.objects["Body"], FRAMES[-2]
    plain = shown_vertices(body, frame)
    athlete.rlmuscle.emg_weight = 0.3
    activate(body)
    assert bpy.ops.rlmuscle.simulate() == {"FINISHED"}
    athlete.rlmuscle.view = "MUSCLES"
    skin = shown_vertices(body, frame)
    colours = [material.diffuse_color[:] for material in bpy.data.objects["RLM_Muscles"].data.materials]
    assert np.linalg.norm(skin - plain, axis=1).max() > 0.002

    run = run_python("-c", PLAY, baked / "squat #1.blend", frame, tmp_path / "played.npz")
    assert run.returncode == 0, run.stderr
    played = np.load(tmp_path / "played.npz")
    np.testing.assert_allclose(played["skin"], skin, atol=1e-5)
    np.testing.assert_allclose(played["colours"], colours, atol=1e-4)
    assert not played["wants_scripts"]


@pytest.fixture(scope="module")
def inputs(athlete_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    shutil.copyfile(athlete_file, folder / "athlete.glb")
    for suffix in ("glb", "fbx", "blend", "bvh"):
        (folder / f"damaged.{suffix}").write_bytes(athlete_file.read_bytes()[:5000])
    new_file()
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "empty.blend"))
    (folder / "out.blend").write_text("an earlier result")
    return folder


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.glb", "no file absent.glb"),
        ("damaged.bvh", "not a character file"),
        ("damaged.glb", "damaged"),
        ("damaged.fbx", "damaged"),
        ("damaged.blend", "damaged"),
        ("empty.blend", "no armature"),
        ("empty.blend -o ./empty.blend", "is an input"),
        ("athlete.glb --report athlete.glb --overwrite-input", "is an input"),
        ("athlete.glb --report a.txt --activations a.txt", "two outputs"),
        ("athlete.glb -o absent/out.blend", "Cannot write in"),
        ("athlete.glb --report .", "is a folder"),
        ("athlete.glb -o out.glb", "End its name with .blend"),
        ("athlete.glb --export out.obj", "End its name with .glb or .fbx"),
        ("athlete.glb --action Dance", "Choose from: Kick, OverheadLift, Squat"),
        ("athlete.glb --motion damaged.bvh", "damaged.bvh"),
        ("athlete.glb --frames 9:3", "9 to 3 has no frames"),
        ("athlete.glb --frames 5", "not FIRST:LAST"),
        ("athlete.glb --frames 0:99999999999", "Blender's frames"),
        ("athlete.glb --contact Chair", "no object 'Chair'"),
        ("athlete.glb --load 10", "not BONE=KG"),
        ("athlete.glb --load hand.L=nan", "'hand.L' is nan kg"),
        ("athlete.glb --emg-weight nan", "not between 0 and 1"),
    ],
)
def test_refused_input_gets_one_line_and_changes_no_file(inputs, arguments, message):
    before = {path: path.read_bytes() for path in inputs.iterdir()}
    run = rlmuscle("bake", "-o", "out.blend", *arguments.split(), cwd=inputs)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (2, "", 1), run.stderr
    assert message in run.stderr
    assert {path: path.read_bytes() for path in inputs.iterdir()} == before


def test_a_blend_is_replaced_only_on_request_and_keeps_its_settings(athlete, data_dir, tmp_path):
    path, clip = tmp_path / "shot.blend", data_dir / "motions" / "cmu_16_35.bvh"
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    options = ["--motion", clip, "--frames", "3:6", "--load", "mixamorig:RightHand=12", "--load", "head=1"]
    run = rlmuscle("bake", path, "-o", path, "--overwrite-input", *options)
    assert run.returncode == 0, run.stderr
    armature = load_character(path)
    assert armature.rlmuscle.quality == "draft"
    assert [load.mass for load in armature.rlmuscle.loads] == [12, 1]
    baked = {
        curve.data_path: curve.evaluate(5) for curve in action_curves(bpy.data.actions["RLM_Activations"])
    }
    assert baked['["brachialis.R"]'] > baked['["brachialis.L"]'] + 0.15
    assert armature.animation_data.action.name == clip.stem
    assert bpy.data.actions["RLM_Activations"].frame_range[:] == (3, 6)
    assert "Squat" in bpy.data.actions
    assert list(tmp_path.iterdir()) == [path]


def test_the_demo_writes_a_baked_figure_and_its_pictures(tmp_path):
    run = rlmuscle("demo", "--quality", "draft", "--picture-height", "100", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    load_character(tmp_path / "out" / "demo.blend")
    assert len(bpy.data.objects["Body"].data.shape_keys.key_blocks) > 2
    skin, muscles = (
        bpy.data.images.load(str(tmp_path / "out" / f"{name}.png")) for name in ("skin", "muscles")
    )
    assert skin.size[:] == (80, 100)
    assert np.abs(np.subtract(skin.pixels, muscles.pixels)).mean() > 0.005


def test_a_model_in_centimetres_bakes_with_a_height_and_a_preset_and_makes_a_gallery(athlete, tmp_path):
    athlete.scale *= 100
    before = shown_vertices(bpy.data.objects["Body"], 42)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "giant.blend"))
    (tmp_path / "rig.json").write_text(json.dumps({"format": 1, "bones": {"toes.L": ""}}))
    options = ["--height", "1.8", "--mass", "auto", "--mapping", "rig.json", "--report", "report.json"]
    run = rlmuscle("bake", "giant.blend", "-o", "baked.blend", *options, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["height"] == pytest.approx(1.8) and 60 < report["mass"] < 80
    assert report["mapping"]["toes.L"] == ""
    armature = load_character(tmp_path / "baked.blend")
    assert armature.rlmuscle.auto_mass and armature.rlmuscle.mass == pytest.approx(report["mass"])
    moved = np.linalg.norm(shown_vertices(bpy.data.objects["Body"], 42) - before, axis=1)
    assert 0.2 < moved.max() < 10  # cm, most at the bent knees

    run = rlmuscle("gallery", "baked.blend", "--picture-height", "60", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    sheet = bpy.data.images.load(str(tmp_path / "out" / "baked-gallery.png"))
    assert sheet.size[:] == (6 * 48, 3 * 60)
    muscles, skin, plain = np.reshape(sheet.pixels, (3, 60, 6, 48, 4))[:, :35]  # below the captions
    assert (np.ptp(skin[..., 0], axis=(0, 2)) > 0.2).all()
    assert 0 < np.abs(skin - plain).mean() < np.abs(muscles - plain).mean()
