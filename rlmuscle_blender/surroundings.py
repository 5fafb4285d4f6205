"""What a character carries and rests on, as it is stored on the armature and as the engine takes it."""

import bpy
import numpy as np
from bpy.props import FloatProperty, PointerProperty, StringProperty
from bpy.types import Object, PropertyGroup

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.character import Item, Load, Scene
from rlmuscle.errors import InputError

from . import temporary
from .curves import played_curves
from .sampling import posing_only
from .space import Space, read_triangles, read_vectors, transform, world_matrix
from .steps import Status, Steps, finish

_WITH_SURFACE = ("MESH", "CURVE", "SURFACE", "FONT")


class StoredLoad(PropertyGroup):
    __annotations__ = {
        "bone": StringProperty(
            name="Bone",
            description="The bone that carries the load. Leave it empty for a prop that the hands hold",
            options=set(),
            override={"LIBRARY_OVERRIDABLE"},
        ),
        "prop": PointerProperty(
            type=Object,
            name="Prop",
            description="The object at which the mass acts",
            override={"LIBRARY_OVERRIDABLE"},
        ),
        "mass": FloatProperty(
            name="Mass (kg)",
            description="It can be keyed",
            default=5.0,
            soft_min=0.0,
            soft_max=200.0,
            override={"LIBRARY_OVERRIDABLE"},
        ),
    }


class StoredSupport(PropertyGroup):
    __annotations__ = {
        "object": PointerProperty(
            type=Object,
            name="Object",
            description="A seat, steps, a wall or a bar that the body may rest on or hold on to",
            poll=lambda self, obj: obj.type in _WITH_SURFACE,
            override={"LIBRARY_OVERRIDABLE"},
        )
    }


def add_load(armature: Object, mass: float, *, bone: str = "", prop: Object | None = None) -> None:
    load = armature.rlmuscle.loads.add()
    load.mass, load.bone, load.prop = mass, bone, prop


def remove_load(armature: Object, index: int) -> None:
    """F-curves find a load by its place in the list, so its own go with it and later ones move up."""
    loads = armature.rlmuscle.loads
    places = {load.path_from_id("mass"): place for place, load in enumerate(loads)}
    paths = list(places)
    for curves in played_curves(armature):
        for curve in [curve for curve in curves if curve.data_path in places]:
            place = places[curve.data_path]
            if place == index:
                curves.remove(curve)
            elif place > index:
                curve.data_path = paths[place - 1]
    loads.remove(index)


def sample_scene(armature: Object, space: Space, frames: range) -> Scene:
    return finish(scene_steps(armature, space, frames))


def scene_steps(armature: Object, space: Space, frames: range) -> Steps[Scene]:
    """The loads and the supporting objects on each frame."""
    loads = list(armature.rlmuscle.loads)
    if not all(load.bone or load.prop for load in loads):
        raise InputError("A load has neither a bone nor a prop. Choose one in the Loads panel, or remove it.")
    supports = [entry.object for entry in armature.rlmuscle.supports if entry.object]
    objects = list({*supports, *(load.prop for load in loads if load.prop)})
    for obj in objects:
        if obj.name not in bpy.context.view_layer.objects:
            raise InputError(
                f"'{obj.name}' is not in the view layer. Bring it back, or choose another object."
            )
        if any(modifier.type == "ARMATURE" for modifier in obj.modifiers):
            raise InputError(
                f"'{obj.name}' is moved by an Armature modifier, and only rigid objects are followed. "
                "Parent it to a bone, or put a load on its bone without naming the object."
            )
    masses, places = np.empty((len(frames), len(loads))), np.empty((len(frames), len(objects), 4, 4))
    scene = bpy.context.scene
    with (
        temporary.at_frame(scene, frames[0]),
        temporary.setting(objects, "hide_viewport", False),
        posing_only(armature, objects),
    ):
        for index, frame in reversed(list(enumerate(frames if loads or objects else ()))):
            scene.frame_set(frame)
            masses[index] = [load.mass for load in loads]
            for column, obj in enumerate(objects):
                places[index, column] = space.from_world @ world_matrix(obj)
            yield Status("Reading loads and contacts", 1 - index / len(frames))
        items = {obj: _item(obj, places[:, column], frames) for column, obj in enumerate(objects)}
    for obj in supports:
        if not len(items[obj].triangles):
            raise InputError(f"'{obj.name}' has no faces to rest on. Choose a mesh, or give it a surface.")
    return Scene(
        tuple(
            Load(mass, load.bone, items.get(load.prop)) for mass, load in zip(masses.T, loads, strict=True)
        ),
        frames[0],
        tuple(items[obj] for obj in supports),
    )


def _item(obj: Object, places: FloatArray, frames: range) -> Item:
    """An object in its present shape. One without a surface is a point at its origin."""
    broken = np.flatnonzero(~np.isfinite(places).all(axis=(1, 2)))
    if len(broken):
        raise InputError(
            f"The place of '{obj.name}' is not a number at frame {frames[broken[0]]}. Repair it."
        )
    if np.linalg.det(places[0]) == 0:
        raise InputError(f"'{obj.name}' has a scale of zero at frame {frames[0]}. Give it a size there.")
    vertices: FloatArray = np.zeros((1, 3))
    triangles: IntArray = np.empty((0, 3), np.int32)
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    if obj.type in _WITH_SURFACE and (mesh := evaluated.to_mesh()) and mesh.vertices:
        vertices, triangles = read_vectors(mesh.vertices, "co"), read_triangles(mesh)
    evaluated.to_mesh_clear()
    if not np.isfinite(vertices).all():
        raise InputError(f"'{obj.name}' has vertices that are not numbers. Repair its mesh.")
    if np.linalg.det(places[0]) < 0:
        triangles = triangles[:, ::-1]
    return Item(obj.name, transform(places[0], vertices), triangles, places @ np.linalg.inv(places[0]))


CLASSES = (StoredLoad, StoredSupport)
