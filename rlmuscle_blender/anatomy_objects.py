"""The muscle and bone objects of a bake, carried by the user's armature."""

import bpy
import numpy as np
from bpy.types import Collection, FCurve, Object

from rlmuscle import wire
from rlmuscle.arrays import FloatArray, IntArray

from . import PREFIX
from .bakes import ROLE_PROPERTY
from .building import binding, new_mesh_object
from .curves import action_collection, action_curves, assign, new_action, property_path, set_points
from .materials import BONE, TENDON_ATTRIBUTE, muscle_materials, plain_material
from .meshes import FORMAT, FORMAT_PROPERTY, baked_objects
from .sampling import Sample
from .space import transform
from .steps import Status, Steps

STRIDES_PROPERTY = "rlm_strides"  # on the muscles: `Outcome.strides`, flattened
_ADDING = Status("Adding the muscles", 1.0)


def add_anatomy(armature: Object, sample: Sample, outcome: wire.Outcome) -> Steps[dict[str, Object]]:
    """Add the muscles, the bones and any tets, hidden, in a collection of their own. Returns them by role."""
    collection = bpy.data.collections.new(PREFIX + armature.name)
    bpy.context.scene.collection.children.link(collection)
    carriers = [sample.character.armature.names[bone] for bone in outcome.carriers]
    rig = _rigid_rig(armature, carriers, collection)
    to_armature = np.linalg.inv(sample.space.from_armature)
    surface, bones, added = outcome.surface, outcome.bones, {}

    def add(role: str, vertices: FloatArray, faces: IntArray) -> Object:
        obj = new_mesh_object(PREFIX + role.title(), transform(to_armature, vertices), faces, collection)
        obj[FORMAT_PROPERTY], obj[ROLE_PROPERTY], obj.parent = FORMAT, role, armature
        obj.hide_viewport = obj.hide_render = True
        added[role] = obj
        return obj

    yield _ADDING
    muscles = add("muscles", surface.vertices, surface.quads)
    yield from (_ADDING for _ in binding(muscles, rig, carriers, surface.weights))
    yield from _colour(muscles, outcome)
    if len(bones.vertices):  # a creature has none
        skeleton = add("bones", bones.vertices, bones.triangles)
        skeleton.data.materials.append(plain_material(f"{PREFIX}Bone", BONE))
        yield from (_ADDING for _ in binding(skeleton, rig, carriers, bones.weights))
    if outcome.tets:
        add("tets", outcome.tets.vertices, outcome.tets.tets).display_type = "WIRE"
    return added


def key_activations(
    muscles: Object, outcome: wire.Outcome, frames: range, earlier: list[Object]
) -> Steps[None]:
    """Key each muscle on each frame, except those whose curves are taken over from `earlier` objects."""
    kept = next((obj.animation_data.action for obj in earlier if _curves(obj)), None)
    action = kept.copy() if kept else new_action(f"{PREFIX}Activations", muscles)[0]
    assign(muscles, action)
    curves = action_collection(muscles)
    for name, values in zip(outcome.surface.names, outcome.activations.T, strict=True):
        if not curves.find(property_path(name)):
            set_points(curves.new(property_path(name)), np.array(frames), values)
        yield _ADDING
    if len(outcome.strides):
        muscles[STRIDES_PROPERTY] = outcome.strides.ravel().tolist()


def activation_curves(armature: Object) -> dict[str, FCurve]:
    """By muscle; none without a bake."""
    return {name: curve for obj in baked_objects(armature) for name, curve in _curves(obj).items()}


def _curves(obj: Object) -> dict[str, FCurve]:
    names = {property_path(name): name for name in obj.keys()}  # noqa: SIM118 (not iterable)
    action = obj.animation_data and obj.animation_data.action
    played = action_curves(action) if action else []
    return {names[curve.data_path]: curve for curve in played if curve.data_path in names}


def _rigid_rig(armature: Object, carriers: list[str], collection: Collection) -> Object:
    """An armature whose carrier bones deform, and rigidly, as the corrections assume.

    That is the user's own unless a carrier is bendy or does not deform. Then it is a twin that follows it.
    """
    bones = [armature.data.bones[name] for name in carriers]
    if all(bone.use_deform and bone.bbone_segments == 1 and not bone.use_envelope_multiply for bone in bones):
        return armature
    data = armature.data.copy()
    data.name = f"{PREFIX}Rig"
    data.animation_data_clear()
    for bone in data.bones:
        bone.use_deform, bone.bbone_segments, bone.use_envelope_multiply = bone.name in carriers, 1, False
    twin = bpy.data.objects.new(data.name, data)
    twin[FORMAT_PROPERTY], twin[ROLE_PROPERTY], twin.parent = FORMAT, "rig", armature
    collection.objects.link(twin)
    bpy.context.view_layer.update()
    # A connected bone starts where its parent ends, so the ancestors follow too.
    for name in {link.name for bone in bones for link in (bone, *bone.parent_recursive)}:
        follow = twin.pose.bones[name].constraints.new("COPY_TRANSFORMS")
        follow.target, follow.subtarget = armature, name
        follow.target_space = follow.owner_space = "POSE"
    twin.hide_set(True)
    return twin


def _colour(muscles: Object, outcome: wire.Outcome) -> Steps[None]:
    mesh, surface = muscles.data, outcome.surface
    for name in surface.names:
        muscles[name] = 0.0
        muscles.id_properties_ui(name).update(min=0.0, max=1.0, subtype="FACTOR")
    for material in muscle_materials(muscles, surface.names):
        mesh.materials.append(material)
        yield _ADDING
    mesh.attributes.new(TENDON_ATTRIBUTE, "FLOAT", "POINT").data.foreach_set("value", surface.tendon)
    sinewy = surface.tendon[surface.quads].mean(axis=1) > 0.75
    slots = np.where(sinewy, len(surface.names), surface.muscle[surface.quads[:, 0]])
    mesh.polygons.foreach_set("material_index", slots.astype(np.int32))
