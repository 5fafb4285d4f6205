"""The muscle and bone objects of a bake, carried by the user's armature."""

import bpy
import numpy as np
from bpy.types import Collection, FCurve, Object

from rlmuscle import wire
from rlmuscle.arrays import FloatArray, IntArray

from . import PREFIX
from .building import bind, new_mesh_object
from .curves import action_curves, assign, new_action, property_path, set_points
from .materials import BONE, TENDON_ATTRIBUTE, muscle_materials, plain_material
from .meshes import FORMAT, FORMAT_PROPERTY, baked_objects
from .sampling import Sample
from .space import transform

STRIDES_PROPERTY = "rlm_strides"  # on the muscles: `Outcome.strides`, flattened


def add_anatomy(armature: Object, sample: Sample, outcome: wire.Outcome, frames: range) -> Object:
    """Add the muscles and bones in a collection of their own, and return the muscles."""
    collection = bpy.data.collections.new(PREFIX + armature.name)
    bpy.context.scene.collection.children.link(collection)
    carriers = [sample.character.armature.names[bone] for bone in outcome.carriers]
    rig = _rigid_rig(armature, carriers, collection)
    to_armature = np.linalg.inv(sample.space.from_armature)

    def add(name: str, vertices: FloatArray, faces: IntArray, weights: FloatArray) -> Object:
        obj = new_mesh_object(PREFIX + name, transform(to_armature, vertices), faces, collection)
        obj[FORMAT_PROPERTY] = FORMAT
        bind(obj, rig, carriers, weights)
        return obj

    bones = add("Bones", outcome.bones.vertices, outcome.bones.triangles, outcome.bones.weights)
    bones.data.materials.append(plain_material(f"{PREFIX}Bone", BONE))
    muscles = add("Muscles", outcome.surface.vertices, outcome.surface.quads, outcome.surface.weights)
    _key_activations(muscles, outcome, frames)
    if len(outcome.strides):
        muscles[STRIDES_PROPERTY] = outcome.strides.ravel().tolist()
    _colour(muscles, outcome)
    return muscles


def activation_curves(armature: Object) -> dict[str, FCurve]:
    """By muscle; none without a bake."""
    curves: dict[str, FCurve] = {}
    for obj in baked_objects(armature):
        if obj.animation_data and obj.animation_data.action:
            names = {property_path(name): name for name in obj.keys()}  # noqa: SIM118 (not iterable)
            played = action_curves(obj.animation_data.action)
            curves |= {names[curve.data_path]: curve for curve in played if curve.data_path in names}
    return curves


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
    twin[FORMAT_PROPERTY], twin.parent = FORMAT, armature
    collection.objects.link(twin)
    bpy.context.view_layer.update()
    # A connected bone starts where its parent ends, so the ancestors follow too.
    for name in {link.name for bone in bones for link in (bone, *bone.parent_recursive)}:
        follow = twin.pose.bones[name].constraints.new("COPY_TRANSFORMS")
        follow.target, follow.subtarget = armature, name
        follow.target_space = follow.owner_space = "POSE"
    twin.hide_set(True)
    return twin


def _key_activations(muscles: Object, outcome: wire.Outcome, frames: range) -> None:
    action, curves = new_action(f"{PREFIX}Activations", muscles)
    for name, values in zip(outcome.surface.names, outcome.activations.T, strict=True):
        muscles[name] = 0.0
        muscles.id_properties_ui(name).update(min=0.0, max=1.0, subtype="FACTOR")
        set_points(curves.new(property_path(name)), np.array(frames), values)
    assign(muscles, action)


def _colour(muscles: Object, outcome: wire.Outcome) -> None:
    mesh, surface = muscles.data, outcome.surface
    for material in muscle_materials(muscles, surface.names):
        mesh.materials.append(material)
    mesh.attributes.new(TENDON_ATTRIBUTE, "FLOAT", "POINT").data.foreach_set("value", surface.tendon)
    sinewy = surface.tendon[surface.quads].mean(axis=1) > 0.75
    slots = np.where(sinewy, len(surface.names), surface.muscle[surface.quads[:, 0]])
    mesh.polygons.foreach_set("material_index", slots.astype(np.int32))
