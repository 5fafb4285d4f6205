"""Ways in which a real scene differs from a clean one while holding the same character and motion.

Each takes the clean squatting athlete, and returns the armature if that is now another.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from rlmuscle_blender.curves import action_curves, push_to_track
from rlmuscle_blender.linking import editable, realise
from rlmuscle_blender.loading import new_file
from tests.blender.scenes import FRAMES, activate


def clean(armature):
    pass


class Kind(NamedTuple):
    make: Callable
    twin: Callable = clean  # makes the clean twin
    finish: Callable = clean  # gives the baked twin what the user's scene adds to any bake
    frames: range = FRAMES
    copied: bool = False  # whether Blender forbids a bake in place
    tolerance: float = 1e-4  # m


KINDS = {}


def kind(**about):
    def listed(make):
        KINDS[make.__name__] = Kind(make, **about)
        return make

    return listed


def body():
    return bpy.data.objects["Body"]


def bone(armature, name):
    return armature.pose.bones[f"mixamorig:{name}"]


def new_empty(name):
    empty = bpy.data.objects.new(name, None)
    bpy.context.scene.collection.objects.link(empty)
    return empty


def retime(armature, *, shift=0, stretch=1):
    for curve in action_curves(armature.animation_data.action):
        points = np.empty(2 * len(curve.keyframe_points), np.float32)
        curve.keyframe_points.foreach_get("co", points)
        points[::2] = stretch * points[::2] + shift
        curve.keyframe_points.foreach_set("co", points)
        curve.update()


def rekey(armature, change=clean, frames=FRAMES):
    """Replace the action, constraints and drivers by keys on what they show. `change` edits each pose."""
    bones, poses = armature.pose.bones, {}
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        poses[frame] = [
            armature.convert_space(pose_bone=b, matrix=b.matrix, from_space="POSE", to_space="LOCAL")
            for b in bones
        ]
    armature.animation_data_clear()
    for each in bones:
        for constraint in each.constraints[:]:
            each.constraints.remove(constraint)
    for frame, pose in poses.items():
        change(frame)
        for each, basis in zip(bones, pose, strict=True):
            each.matrix_basis = basis
            turn = {"QUATERNION": "quaternion", "AXIS_ANGLE": "axis_angle"}.get(each.rotation_mode, "euler")
            for channel in ("location", f"rotation_{turn}", "scale"):
                each.keyframe_insert(channel, frame=frame)


# Scale, units and place


@kind()
def unapplied_scale(armature):
    for data in (armature.data, body().data):
        data.transform(Matrix.Scale(100, 4))
    armature.scale /= 100
    for curve in action_curves(armature.animation_data.action):
        if curve.data_path.endswith("location"):
            for point in curve.keyframe_points:
                point.co.y *= 100


@kind()
def mesh_with_its_own_transform(armature):
    body().matrix_basis = Matrix.Rotation(1.0, 4, "X") @ Matrix.Diagonal((2.0, -0.5, 3.0, 1.0))
    body().data.transform(body().matrix_basis.inverted())
    body().data.flip_normals()


@kind()
def mirrored_scale(armature):
    armature.scale.x = -1


@kind()
def centimetres(armature):
    armature.scale *= 100
    bpy.context.scene.unit_settings.scale_length = 0.01


@kind()
def feet(armature):
    armature.scale /= 0.3048
    units = bpy.context.scene.unit_settings
    units.system, units.scale_length = "IMPERIAL", 0.3048


@kind(tolerance=5e-4)  # Blender's own precision out there
def far_from_the_origin(armature):
    armature.location = 1500, -900, -300


# Where the motion comes from


def ride(frame):
    return Matrix.Translation((0.1 * (frame - FRAMES[0]), 0, 0)) @ Matrix.Rotation(
        0.1 * (frame - FRAMES[0]), 4, "Z"
    )


def key_ride(obj):
    obj.rotation_mode = "XYZ"
    for frame in FRAMES:
        obj.matrix_basis = ride(frame)
        for channel in ("location", "rotation_euler"):
            obj.keyframe_insert(channel, frame=frame)


def root_motion(armature):
    hips, poses = bone(armature, "Hips"), []
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        poses.append(ride(frame) @ hips.matrix)
    for frame, pose in zip(FRAMES, poses, strict=True):
        hips.matrix = pose
        for channel in ("location", "rotation_quaternion"):
            hips.keyframe_insert(channel, frame=frame)


@kind(twin=root_motion)
def object_motion(armature):
    key_ride(armature)


@kind(twin=root_motion)
def parent_motion(armature):
    armature.parent = new_empty("Cart")
    key_ride(armature.parent)


@kind(frames=range(FRAMES.start - 44, FRAMES.stop - 44))
def negative_frames(armature):
    retime(armature, shift=-44)


@kind(frames=range(FRAMES.start + 9000, FRAMES.stop + 9000))
def frames_in_the_thousands(armature):
    retime(armature, shift=9000)


@kind()
def played_by_the_nla(armature):
    action, armature.animation_data.action = armature.animation_data.action, None
    push_to_track(armature, action)


@kind()
def posed_by_constraints(armature):
    leader = armature.copy()
    bpy.context.scene.collection.objects.link(leader)
    armature.animation_data_clear()
    for each in armature.pose.bones:
        constraint = each.constraints.new("COPY_TRANSFORMS")
        constraint.target, constraint.subtarget = leader, each.name


def add_controls(armature):
    reach = bone(armature, "LeftForeArm").constraints.new("IK")
    reach.target, reach.chain_count = new_empty("Hand"), 2
    reach.target.location = 0.3, -0.4, 0.9
    bone(armature, "RightHand").bone.inherit_scale = "NONE"
    stretch = bone(armature, "RightForeArm").constraints.new("STRETCH_TO")
    stretch.target = new_empty("Wrist")
    stretch.target.location = -0.3, -0.5, 0.7
    armature["nod"] = 0.0
    armature.driver_add('["nod"]').driver.expression = "frame / 100"
    head = bone(armature, "Head")
    head.rotation_mode = "XYZ"
    driver = head.driver_add("rotation_euler", 0).driver
    driver.type, target = "SUM", driver.variables.new().targets[0]
    target.id, target.data_path = armature, '["nod"]'


def controls_as_keys(armature):
    add_controls(armature)
    rekey(armature)


@kind(twin=controls_as_keys)
def ik_drivers_and_stretchy_bones(armature):
    add_controls(armature)


@kind()
def mixed_rotation_modes(armature):
    def mix(frame):
        for index, each in enumerate(armature.pose.bones):
            each.rotation_mode = ("XYZ", "AXIS_ANGLE", "ZXY", "QUATERNION")[index % 4]

    rekey(armature, mix)


@kind(twin=lambda armature: rekey(armature, frames=FRAMES[:1]))
def a_pose_with_no_keys(armature):
    bpy.context.scene.frame_set(FRAMES[0])
    armature.animation_data_clear()


# Shape keys and modifiers


def add_corrective(armature):
    """A shape key that the knee drives."""
    if not body().data.shape_keys:
        body().shape_key_add(name="Basis")
    key = body().shape_key_add(name="Knee", from_mix=False)
    key.points[int(np.argmax([vertex.co.x for vertex in body().data.vertices]))].co.y += 0.05
    driver = key.driver_add("value").driver
    driver.expression, variable = "abs(var)", driver.variables.new()
    variable.type, target = "TRANSFORMS", variable.targets[0]
    target.id, target.transform_type, target.transform_space = armature, "ROT_X", "LOCAL_SPACE"
    target.bone_target = next(b.name for b in armature.data.bones if b.name.endswith((":LeftLeg", ":Leg.L")))


def add_build(armature):
    """The body's true shape becomes a shape key on a thinner one."""
    thinner = Matrix.Diagonal((0.9, 0.8, 1.0, 1.0))
    shape = np.array([vertex.co for vertex in body().data.vertices], np.float32)
    body().data.transform(thinner)
    body().shape_key_add(name="Basis")
    key = body().shape_key_add(name="Build")
    key.points.foreach_set("co", shape.ravel())
    key.value = 1.0


@kind(finish=add_corrective)
def existing_and_driven_shape_keys(armature):
    add_build(armature)
    add_corrective(armature)


def modifier(of_type, *, first, **settings):
    def add(armature):
        added = body().modifiers.new(of_type.title(), of_type)
        for name, value in settings.items():
            setattr(added, name, value)
        if first:
            body().modifiers.move(len(body().modifiers) - 1, 0)

    return add


def edit_body(change):
    mesh = bmesh.new()
    mesh.from_mesh(body().data)
    change(mesh)
    mesh.to_mesh(body().data)


def halve(armature):
    """The left half, with bones named so that Blender can mirror their weights."""
    for each in armature.data.bones:
        for side in ("Left", "Right"):
            if side in each.name:
                each.name = f"{each.name.replace(side, '')}.{side[0]}"
    edit_body(lambda mesh: bmesh.ops.delete(mesh, geom=[v for v in mesh.verts if v.co.x < -1e-4]))


def mirror_applied(armature):
    halve(armature)
    modifier("MIRROR", first=True)(armature)
    with bpy.context.temp_override(object=body()):
        bpy.ops.object.modifier_apply(modifier="Mirror")


def steps(*makers):
    def make(armature):
        for maker in makers:
            maker(armature)

    return make


def group_hands(armature):
    hands = [vertex.index for vertex in body().data.vertices if abs(vertex.co.x) > 0.5]
    body().vertex_groups.new(name="Hands").add(hands, 1.0, "REPLACE")


def without_hands(armature):
    def delete(mesh):
        faces = [face for face in mesh.faces if any(abs(vertex.co.x) > 0.5 for vertex in face.verts)]
        bmesh.ops.delete(mesh, geom=faces, context="FACES_ONLY")

    edit_body(delete)


for _place, _first in (("before", True), ("after", False)):
    _subdivide = modifier("SUBSURF", first=_first, subdivision_type="SIMPLE", quality=1)
    _smooth = modifier("CORRECTIVE_SMOOTH", first=_first)
    _mask = steps(group_hands, modifier("MASK", first=_first, vertex_group="Hands", invert_vertex_group=True))
    KINDS |= {
        f"mirror_{_place}": Kind(steps(halve, modifier("MIRROR", first=_first)), mirror_applied, copied=True),
        f"subdivision_{_place}": Kind(_subdivide, finish=_subdivide),
        f"corrective_smooth_{_place}": Kind(_smooth, copied=True)
        if _first
        else Kind(_smooth, finish=_smooth),
        f"mask_{_place}": Kind(_mask, without_hands, _mask),
    }


def driven_subdivision(armature):
    body().modifiers.new("Subdivision", "SUBSURF").driver_add(
        "show_viewport"
    ).driver.expression = "frame < 42"


KINDS["driven_subdivision"] = Kind(driven_subdivision)


def preserve_volume(armature):
    body().modifiers[0].use_deform_preserve_volume = True


KINDS["preserve_volume"] = Kind(preserve_volume, finish=preserve_volume)


# Files, objects and modes


@kind(copied=True)
def shared_mesh_data(armature):
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Statue", body().data))


def link(armature, kind):
    """Save the character as a library, and link its "objects" or "collections" into a new file."""
    hero, scene = bpy.data.collections.new("Hero"), bpy.context.scene
    scene.collection.children.link(hero)
    for obj in (armature, body()):
        hero.objects.link(obj)
    library = str(Path(bpy.data.filepath).with_name("library.blend"))
    bpy.ops.wm.save_as_mainfile(filepath=library, copy=True)
    new_file()
    with bpy.data.libraries.load(library, link=True) as (_, linked):
        setattr(linked, kind, ["Armature", "Body"] if kind == "objects" else ["Hero"])
    return getattr(linked, kind)


@kind(copied=True)
def linked_objects(armature):
    for obj in link(armature, "objects"):
        bpy.context.scene.collection.objects.link(obj)
    return editable(bpy.data.objects["Armature"])


@kind(copied=True)
def linked_collection(armature):
    (hero,) = link(armature, "collections")
    bpy.context.scene.collection.children.link(hero)
    return editable(bpy.data.objects["Armature"])


def instance(armature):
    (hero,) = link(armature, "collections")
    empty = new_empty("Hero")
    empty.instance_type, empty.instance_collection = "COLLECTION", hero
    activate(empty)
    empty.select_set(True)
    return empty


@kind(copied=True)
def instanced_collection(armature):
    empty = instance(armature)
    empty.location.xy = 2, 3
    return realise(empty)


@kind(copied=True)
def overridden(armature):
    instance(armature)
    bpy.ops.object.make_override_library()
    return bpy.context.scene.objects["Armature"]


@kind(twin=mirror_applied, copied=True)
def overridden_with_a_mirror(armature):
    KINDS["mirror_before"].make(armature)
    return overridden(armature)


@kind()
def an_unsaved_file(armature):
    path = bpy.data.filepath
    new_file()
    with bpy.data.libraries.load(path) as (_, appended):
        appended.objects = ["Armature", "Body"]
    for obj in appended.objects:
        bpy.context.scene.collection.objects.link(obj)
    return appended.objects[0]


@kind()
def several_characters(armature):
    other, skin = armature.copy(), body().copy()
    other.location.x, skin.data = 1, skin.data.copy()
    skin.parent = skin.modifiers[0].object = other
    for obj in (other, skin):
        bpy.context.scene.collection.objects.link(obj)


@kind()
def hidden_armature(armature):
    armature.hide_viewport = True


@kind()
def hidden_clothes(armature):
    coat = body().copy()
    coat.data = coat.data.copy()
    bpy.context.scene.collection.objects.link(coat)
    coat.hide_set(True)


@kind()
def all_hidden(armature):
    armature.hide_viewport = body().hide_viewport = True


@kind()
def armature_in_an_excluded_collection(armature):
    rigs = bpy.data.collections.new("Rigs")
    bpy.context.scene.collection.children.link(rigs)
    for collection in armature.users_collection:
        collection.objects.unlink(armature)
    rigs.objects.link(armature)
    bpy.context.view_layer.layer_collection.children["Rigs"].exclude = True


def mode(name, obj):
    def enter(armature):
        activate(bpy.data.objects[obj])
        bpy.ops.object.mode_set(mode=name)

    return Kind(enter)


KINDS |= {
    "pose_mode": mode("POSE", "Armature"),
    "armature_edit_mode": mode("EDIT", "Armature"),
    "mesh_edit_mode": mode("EDIT", "Body"),
    "weight_paint_mode": mode("WEIGHT_PAINT", "Body"),
}


@kind()
def odd_names(armature):
    armature.name = 'Ärmel "一" ]\\'
    bone(armature, "LeftLeg").name = 'ساق "L"\\'
    body().name = "体['\"%s" + "x" * 50
