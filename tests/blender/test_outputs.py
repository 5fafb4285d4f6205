"""Every form of a bake shows the same flesh, and so do its exports."""

import shutil

import bpy
import numpy as np
import pytest

from rlmuscle.errors import InputError
from rlmuscle_blender import cache_files, staleness
from rlmuscle_blender.bakes import playing_bakes
from rlmuscle_blender.exporting import export
from rlmuscle_blender.loading import load_character, new_file
from rlmuscle_blender.space import transform
from rlmuscle_blender.steps import finish
from tests.blender.scenes import FRAMES, deliver_made_up, shown_vertices, skinned, snapshot

HALF_MILLIMETRE = 0.5e-3


def worst(a, b):
    return np.linalg.norm(np.subtract(a, b), axis=-1).max()


def assert_shows(armature, flesh, within):
    """Against the made-up simulation itself, skinned without Blender."""
    sample, animation, outcome, chunk = flesh
    bones = outcome.bones
    skin, tets = sample.character.skin, bpy.data.objects.get("RLM_Tets")
    armature.rlmuscle.view = "MUSCLES"
    for row, frame in enumerate(FRAMES):
        posed = skinned(skin.vertices + chunk.skin[row], skin.bones, skin.weights, animation.transforms[row])
        expected = {"Body": posed, "RLM_Muscles": chunk.muscles[row]}
        carriers = np.tile(outcome.carriers, (len(bones.vertices), 1))
        expected["RLM_Bones"] = skinned(bones.vertices, carriers, bones.weights, animation.transforms[row])
        if tets:
            tets.hide_viewport, expected["RLM_Tets"] = False, chunk.interior[row]
        for name, points in expected.items():
            shown = transform(sample.space.from_world, shown_vertices(bpy.data.objects[name], frame))
            assert worst(shown, points) <= within, (name, frame)


@pytest.mark.parametrize(
    ("form", "within"), [("compact", HALF_MILLIMETRE), ("keys", HALF_MILLIMETRE), ("frames", 1e-5)]
)
def test_keys_show_the_simulation(open_athlete, form, within):
    athlete = open_athlete()
    assert_shows(athlete, deliver_made_up(athlete, form), within)
    keys = [bpy.data.objects[name].data.shape_keys for name in ("Body", "RLM_Muscles")]
    assert (keys[1] is None) == (form == "compact")
    assert (len(keys[0].key_blocks) == 1 + len(FRAMES)) == (form == "frames")


@pytest.mark.parametrize("form", ["pc2", "alembic", "usd"])
def test_a_cache_shows_the_simulation_after_its_folder_moves(open_athlete, tmp_path, form):
    athlete, body = open_athlete(), bpy.data.objects["Body"]
    athlete.location.x, athlete.name = 3, 'Zoë/\'s "rig"'
    (tmp_path / "shot é").mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot é" / "a b.blend"))
    outside, before = shown_vertices(body, FRAMES[-1] + 1), snapshot()["names"]
    flesh = deliver_made_up(athlete, form)
    bpy.ops.wm.save_mainfile()
    new_file()
    athlete = load_character((tmp_path / "shot é").rename(tmp_path / "moved") / "a b.blend")
    assert_shows(athlete, flesh, 1e-5)
    assert "RLM_Tets" in bpy.data.objects and not bpy.data.objects["Body"].data.shape_keys
    assert not staleness.is_damaged(playing_bakes(athlete)[0]) and not bpy.app.autoexec_fail
    assert worst(shown_vertices(bpy.data.objects["Body"], FRAMES[-1] + 1), outside) < 1e-6
    bpy.ops.rlmuscle.clear_bake()
    assert snapshot()["names"] == before and not bpy.data.cache_files
    assert bpy.data.objects["Body"].modifiers.keys() == ["Armature"]


def test_a_damaged_cache_is_noticed_and_the_unused_one_deleted(open_athlete, tmp_path):
    athlete, body = open_athlete(), bpy.data.objects["Body"]
    body.modifiers.new("Triangles", "TRIANGULATE")  # so the cache goes ahead of the Armature
    body.modifiers.move(1, 0)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    deliver_made_up(athlete, "pc2")
    (file,) = tmp_path.rglob("Body.pc2")
    file.write_bytes(file.read_bytes()[:-100] + bytes(100))
    assert staleness.is_damaged(playing_bakes(athlete)[0])
    flesh = deliver_made_up(athlete, "pc2")
    assert not staleness.is_damaged(playing_bakes(athlete)[0])
    (theirs := file.parents[1] / "notes").mkdir()
    used, unused = cache_files.folders(athlete)
    assert unused == {file.parent} and cache_files.size(used) > 12 * len(body.data.vertices) * len(FRAMES)
    bpy.ops.rlmuscle.delete_unused_files()
    assert set(file.parents[1].iterdir()) == {*used, theirs}
    assert_shows(athlete, flesh, 1e-5)
    shutil.rmtree(*used)
    with pytest.raises(RuntimeError, match="missing or damaged"):
        bpy.ops.rlmuscle.export(filepath=str(tmp_path / "out.glb"))


def test_a_cache_beside_an_unsaved_file_is_refused_at_once(athlete):
    athlete.rlmuscle.bake_to = "pc2"
    with pytest.raises(RuntimeError, match="Save it, or choose a Cache Folder"):
        bpy.ops.rlmuscle.simulate()
    athlete.rlmuscle.cache_folder = __file__
    with pytest.raises(InputError, match="Cannot write in"):
        deliver_made_up(athlete, "pc2")


@pytest.mark.parametrize(("suffix", "volume"), [(".glb", True), (".fbx", False)])
def test_an_export_plays_the_bake_and_the_users_keys(open_athlete, tmp_path, suffix, volume):
    athlete, body, path = open_athlete(), bpy.data.objects["Body"], tmp_path / f"shot é{suffix}"
    body.modifiers[0].use_deform_preserve_volume = volume
    if not volume:  # a stretch that the shin does not inherit, on an armature that moves
        athlete.pose.bones["mixamorig:LeftUpLeg"].constraints.new("LIMIT_SCALE").use_min_y = True
        athlete.pose.bones["mixamorig:LeftUpLeg"].constraints[0].min_y = 1.2
        athlete.data.bones["mixamorig:LeftLeg"].inherit_scale = "NONE"
        athlete.driver_add("location", 0).driver.expression = "frame / 50"
    body.shape_key_add(name="Basis")
    smile = body.shape_key_add(name="Smile")
    smile.points.foreach_set("co", [value + 0.02 for point in smile.points for value in point.co])
    for frame in FRAMES[::3]:
        smile.value = frame % 2
        smile.keyframe_insert("value", frame=frame)
    deliver_made_up(athlete)
    athlete.rlmuscle.view = "MUSCLES"
    shown = [
        np.vstack([shown_vertices(bpy.data.objects[n], f) for n in ("Body", "RLM_Muscles")]) for f in FRAMES
    ]
    athlete.rlmuscle.view = "SKIN"
    body.select_set(False)
    before = snapshot()
    exported = finish(export(athlete, path, anatomy=True))
    assert exported.error <= HALF_MILLIMETRE and not exported.warnings
    assert snapshot() == before and list(tmp_path.iterdir()) == [path]

    load_character(path)
    first = round(min(action.frame_range[0] for action in bpy.data.actions))
    meshes = [obj for obj in bpy.context.scene.objects if obj.type == "MESH" and obj.modifiers]
    assert any("Smile" in keys.key_blocks for keys in bpy.data.shape_keys)
    for frame, points in enumerate(shown, first):
        found = np.vstack([shown_vertices(obj, frame) for obj in meshes])
        picked = np.vstack([points[::150], points[-8:]])
        assert np.linalg.norm(found - picked[:, None], axis=2).min(axis=1).max() <= HALF_MILLIMETRE
