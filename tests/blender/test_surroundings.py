"""Loads, contact objects and finger curl, from Blender to the engine."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Vector

from rlmuscle import wire
from rlmuscle.errors import InputError
from rlmuscle.rig import map_rig, sample_motion
from rlmuscle.rig.fingers import finger_curl
from rlmuscle.rig.loads import carried
from rlmuscle.rig.posing import moved_tips
from rlmuscle.skeleton import INDEX
from rlmuscle_blender.curves import stop_animation
from rlmuscle_blender.demo_figure import build_figure
from rlmuscle_blender.panel import ContactsPanel, LoadsPanel
from rlmuscle_blender.surroundings import add_load, sample_scene
from tests.blender.scenes import FRAMES, activate, sampled
from tests.blender.test_mapping_panel import drawn


def burdens(armature):
    sample, animation = sampled(armature)
    rig, scene = map_rig(sample.character), sample_scene(armature, sample.space, FRAMES)
    found = carried(scene, sample.character.armature, rig, animation, scale=1.0, body_mass=70.0)
    return found, rig.figure.skeleton, sample_motion(rig, animation)


def key_mass(load, *masses):
    for frame, load.mass in zip((FRAMES[0], FRAMES[-1]), masses, strict=True):
        load.keyframe_insert("mass", frame=frame)


def test_keyed_masses_stay_with_their_bones_when_a_load_is_removed(athlete):
    for bone, masses in (("head", (1, 2)), ("mixamorig:LeftHand", (0, 7)), ("thorax", (20, 30))):
        bpy.ops.rlmuscle.add_load()
        athlete.rlmuscle.loads[-1].bone = bone
        key_mass(athlete.rlmuscle.loads[-1], *masses)
    bpy.ops.rlmuscle.remove_load(index=0)
    assert drawn(LoadsPanel) == ["mass", "bone", "prop"] * 2
    found = [(one.segment, one.mass[0], one.mass[-1]) for one in burdens(athlete)[0]]
    assert found == [("hand.L", 0, 7), ("thorax", 20, 30)]

    key_mass(athlete.rlmuscle.loads[0], 0, -1)
    with pytest.raises(InputError, match=f"'mixamorig:LeftHand' is -.* at frame {FRAMES[1]}"):
        burdens(athlete)


def test_a_prop_is_shared_by_the_hands_that_hold_it_and_acts_at_its_middle(athlete, tmp_path):
    _, skeleton, motion = burdens(athlete)
    left, right = moved_tips(skeleton, motion)[0, [INDEX["hand.L"], INDEX["hand.R"]]]
    bpy.ops.mesh.primitive_cube_add(size=1)
    bar = bpy.context.object
    bar.location, bar.scale = 0.75 * left + 0.25 * right, (3, 0.2, 0.1)
    activate(athlete)
    add_load(athlete, 40, prop=bar)
    found = burdens(athlete)[0]
    assert [one.segment for one in found] == ["hand.L", "hand.R"]
    assert [one.mass[0] for one in found] == pytest.approx([30, 10], abs=0.1)
    moment = np.zeros(3)
    for one in found:
        hand = INDEX[one.segment]
        offset = motion.rotation[0, hand] @ (one.place[0] - skeleton.joints[hand])
        moment += one.mass[0] * (motion.position[0, hand] + offset)
    np.testing.assert_allclose(moment / 40, bar.location, atol=1e-4)

    scene = sample_scene(athlete, sampled(athlete)[0].space, FRAMES)
    wire.write(tmp_path / "scene.npz", scene)
    assert repr(wire.read(tmp_path / "scene.npz", type(scene))) == repr(scene)

    bar.location, bar.scale = right, (0.05, 0.05, 0.05)
    assert [(one.segment, one.mass[0]) for one in burdens(athlete)[0]] == [("hand.R", 40)]
    bar.location.z += 2
    with pytest.raises(InputError, match="No hand comes near 'Cube'"):
        burdens(athlete)
    bar.modifiers.new("Armature", "ARMATURE")
    with pytest.raises(InputError, match="'Cube' is moved by an Armature modifier"):
        burdens(athlete)


@pytest.mark.parametrize(
    ("bone", "mass", "message"),
    [("tail", 1, "No bone is called 'tail'"), ("head", 5000, "'head' is 5000 kg"), ("", 1, "neither a bone")],
)
def test_a_wrong_load_is_refused_by_name(athlete, bone, mass, message):
    add_load(athlete, mass, bone=bone)
    with pytest.raises(InputError, match=message):
        burdens(athlete)


def test_a_contact_object_arrives_moving_and_right_side_out(athlete):
    bpy.ops.mesh.primitive_plane_add(size=1)
    lift = bpy.context.object
    lift.scale.x = -1
    for frame, lift.location.z in ((FRAMES[0], 0.2), (FRAMES[-1], 0.5)):
        lift.keyframe_insert("location", frame=frame)
    activate(athlete)
    bpy.ops.rlmuscle.add_support()
    athlete.rlmuscle.supports[0].object = lift
    assert drawn(ContactsPanel) == ["object"]
    space = sampled(athlete)[0].space
    (item,) = sample_scene(athlete, space, FRAMES).supports
    a, b, c = item.vertices[item.triangles[0]]
    assert np.cross(b - a, c - a)[2] > 0
    assert (a[2], item.transforms[-1, 2, 3]) == pytest.approx((0.2, 0.3))

    athlete.rlmuscle.supports[0].object = athlete
    with pytest.raises(InputError, match="no faces"):
        sample_scene(athlete, space, FRAMES)
    bpy.ops.rlmuscle.remove_support(index=0)
    assert sample_scene(athlete, space, FRAMES).supports == ()


@pytest.mark.parametrize(("side", "index"), [("Left", 0), ("Right", 1)])
def test_fingers_that_bend_towards_the_palm_count_as_curled(athlete, side, index):
    stop_animation(athlete)
    bones = athlete.pose.bones
    first, last = (bones[f"mixamorig:{side}Hand{name}1"].bone.head_local for name in ("Index", "Pinky"))
    knuckles = Vector(first - last) * (1 if side == "Left" else -1)  # +X, were the palms forward
    for finger in ("Index", "Middle", "Ring", "Pinky"):
        for joint in "123":
            bone = bones[f"mixamorig:{side}Hand{finger}{joint}"]
            axis = bone.bone.matrix_local.to_3x3().inverted() @ knuckles
            bone.matrix_basis = Matrix.Rotation(np.radians(-75), 4, axis)
    sample, animation = sampled(athlete)
    expected = np.zeros((2, 2))
    expected[index, 0] = 225
    curl = np.degrees(finger_curl(map_rig(sample.character), animation)[0])
    np.testing.assert_allclose(curl, expected, atol=10)


@pytest.mark.parametrize(("exercise", "each"), [("overhead-squat", 10), ("curl", 10)])
def test_the_demos_weights_lie_in_both_hands_on_every_frame(exercise, each):
    found = burdens(build_figure(exercise))[0]
    assert [one.segment for one in found] == ["hand.L", "hand.R"]
    np.testing.assert_allclose([one.mass for one in found], each, atol=0.1)
