"""Own muscles from the buttons and the command line to the bake: on a fox, and beside a man's atlas."""

import csv
import json

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from rlmuscle_blender import staleness
from rlmuscle_blender.anatomy_objects import activation_curves
from rlmuscle_blender.building import new_mesh_object
from rlmuscle_blender.curves import play_action, set_points
from rlmuscle_blender.gallery import baked_activity, render_sheet
from rlmuscle_blender.loading import load_character
from rlmuscle_blender.meshes import skin_meshes
from rlmuscle_blender.own_muscles import own_muscles, sample_own_muscles
from rlmuscle_blender.sampling import sample_character, whole_range
from rlmuscle_blender.space import Space, read_vectors, transform, world_matrix
from tests.blender.scenes import activate, run_python, shown_vertices
from tests.directing.fox import LEGS


@pytest.fixture
def fox(data_dir):
    armature = load_character(data_dir / "characters" / "fox_quadruped.glb")
    play_action(armature, "Walk")
    activate(armature)
    armature.rlmuscle.quality, armature.rlmuscle.height = "draft", 0.6
    return armature


def add(name, origin, insertion, side):
    bpy.ops.rlmuscle.add_muscle(name=name, origin=origin, insertion=insertion, side=side, mirror=True)


def sampled(armature):
    return {one.name: one for one in sample_own_muscles(armature, Space.of(armature), own_muscles(armature))}


def test_a_fox_walks_on_its_own_muscles_and_re_solves_an_edited_curve(fox, tmp_path):
    for muscle in LEGS[::2]:
        add(*muscle)
    bpy.ops.rlmuscle.simulate()
    frames, curves = whole_range(fox), activation_curves(fox)
    assert set(curves) == {muscle[0] for muscle in LEGS} <= set(fox.rlmuscle.muscles.keys())
    values = {name: np.array(list(map(curve.evaluate, frames))) for name, curve in curves.items()}
    for name, paw in (("triceps", "Front_Leg_Foot"), ("calf", "Back_Leg_Foot_1")):
        for side in "LR":
            heights = []
            for frame in frames:
                bpy.context.scene.frame_set(frame)
                heights.append((fox.matrix_world @ fox.pose.bones[f"{paw}_{side}"].head).z)
            lifted = np.array(heights) > min(heights) + 0.5 * np.ptp(heights)
            stance, swing = (values[f"{name}.{side}"][part].mean() for part in (~lifted, lifted))
            assert stance > 0.15 and swing < stance / 3
        assert np.corrcoef(values[f"{name}.L"], np.roll(values[f"{name}.R"], len(frames) // 2))[0, 1] > 0.7

    (skin,) = skin_meshes(fox)
    slack = int(values["biceps.L"].argmin())
    walked = shown_vertices(skin, frames[slack])
    set_points(curves["biceps.L"], np.array([0, 99]), np.ones(2))
    fox.rlmuscle.source = "curves"
    bpy.ops.rlmuscle.simulate()
    assert len(activation_curves(fox)["biceps.L"].keyframe_points) == 2
    change = np.linalg.norm(shown_vertices(skin, frames[slack]) - walked, axis=1)
    arm = fox.pose.bones["Front_Leg_Upper_L"]
    assert 0.003 < change.max() < 0.05
    assert np.linalg.norm(walked[change.argmax()] - fox.matrix_world @ arm.center) < 0.7 * arm.length

    assert list(baked_activity(fox)) == list(frames)
    render_sheet(fox, frames[0], 20, tmp_path / "sheet.png")
    assert bpy.data.images.load(str(tmp_path / "sheet.png")).size[:] == (6 * 16, 3 * 20)


def test_a_muscle_is_shaped_in_any_pose_and_its_twin_follows(fox):
    add("biceps", "Front_Leg_Upper_R", "Front_Leg_Lower_R", "front")
    first, fingerprint = sampled(fox), staleness.fingerprint(fox)
    assert first["biceps.L"].insertion == "Front_Leg_Lower_L"
    bpy.context.scene.frame_set(9)
    right = bpy.data.objects["biceps.R"]
    right.data.vertices[60].co *= 1.3
    shaped = sampled(fox)
    assert shaped["biceps.L"].spindle
    assert shaped["biceps.L"].vertices == pytest.approx(shaped["biceps.R"].vertices * [-1, 1, 1], abs=1e-4)
    moved = np.abs(shaped["biceps.R"].vertices - first["biceps.R"].vertices).max(axis=1) > 1e-5
    assert np.flatnonzero(moved).tolist() == [60]
    assert staleness.fingerprint(fox) != fingerprint
    right.modifiers.new("Smoother", "SUBSURF")
    assert not sampled(fox)["biceps.R"].spindle

    bpy.ops.rlmuscle.select_muscle(muscle="biceps.R")
    with pytest.raises(RuntimeError, match="has a twin"):
        bpy.ops.rlmuscle.mirror_muscle(muscle="biceps.R")
    bpy.ops.rlmuscle.remove_muscle(muscle="biceps.R")
    assert list(sampled(fox)) == ["biceps.L"] and bpy.context.object == fox


def add_anatomist_s_mesh(data_dir, armature, name, upper, lower):
    """Laid along the rig's bone as it lay along its own femur."""
    folder = data_dir / "anatomy" / "meshes"
    with np.load(folder / "muscles.npz") as muscles, np.load(folder / "bones.npz") as bones:
        vertices, triangles, femur = muscles[f"{name}.v"], muscles[f"{name}.f"], bones["femur_r.v"]
    head, condyles = (femur[np.abs(femur[:, 2] - end(femur[:, 2])) < 0.04].mean(axis=0) for end in (max, min))
    hip, knee = (armature.matrix_world @ armature.data.bones[bone].head_local for bone in (upper, lower))
    theirs = Matrix.Translation(condyles - head).translation
    obj = new_mesh_object(name, vertices - head, triangles, bpy.context.scene.collection)
    obj.matrix_world = Matrix.LocRotScale(
        hip, theirs.rotation_difference(knee - hip), [(knee - hip).length / theirs.length] * 3
    )
    return obj


THIGH = ("mixamorig:RightUpLeg", "mixamorig:RightLeg")


def test_selected_meshes_become_muscles_with_guessed_bones_and_are_no_skin(open_athlete, data_dir):
    hero = open_athlete()
    vertices = len(sample_character(hero).character.skin.vertices)
    obj = add_anatomist_s_mesh(data_dir, hero, "vastus_lateralis_r", *THIGH)
    obj.modifiers.new("Armature", "ARMATURE").object = hero
    placed = transform(Space.of(hero).from_world @ world_matrix(obj), read_vectors(obj.data.vertices, "co"))
    bpy.ops.object.select_all(action="SELECT")
    for skin in sorted(skin_meshes(hero), key=lambda one: one.dimensions.length)[:-1]:
        skin.select_set(skin == obj)
    bpy.ops.rlmuscle.use_meshes()
    (muscle,) = sampled(hero).values()
    assert (muscle.origin, muscle.insertion) == THIGH
    assert muscle.vertices == pytest.approx(placed, abs=1e-5)
    assert len(sample_character(hero).character.skin.vertices) == vertices
    bpy.ops.rlmuscle.remove_muscle(muscle=obj.name)
    assert not own_muscles(hero) and obj in skin_meshes(hero)


def test_an_anatomist_s_vastus_works_as_the_atlas_s_does_in_a_squat(open_athlete, data_dir, tmp_path):
    add_anatomist_s_mesh(data_dir, open_athlete(), "vastus_lateralis_r", *THIGH)
    source, table, report = (tmp_path / name for name in ("in.blend", "out.csv", "out.json"))
    bpy.ops.wm.save_as_mainfile(filepath=str(source), copy=True)
    run = run_python(
        *("-m", "rlmuscle_blender", "bake", source, "-o", tmp_path / "out.blend", "--frames", "1:48"),
        *("--mesh-muscle", "vastus_lateralis_r", "auto", "auto", "--add-muscle", "mine", *THIGH, "back"),
        *(
            "--region",
            "own, vastus.R",
            "--mute",
            "vastus_medialis",
            "--activations",
            table,
            "--report",
            report,
        ),
    )
    assert run.returncode == 0, run.stderr
    rows = list(csv.DictReader(table.read_text().splitlines()))
    values = {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}
    mesh, atlas = values["vastus_lateralis_r"], values["vastus_lateralis.R"]
    assert np.corrcoef(mesh, atlas)[0, 1] > 0.9 and 0.5 < mesh.max() / atlas.max() < 2
    assert not values["vastus_medialis.R"].any() and values["mine"].mean() < mesh.mean() / 3
    figures = json.loads(report.read_text())
    assert figures["muscles"] == 5 and figures["volume_error_max"] < 0.05
    assert figures["inverted_tets_max"] < 0.002 * figures["tets"]
