"""Tells whether what a bake was made from has changed, by hashes that take no change of frame to find.

A value that is animated counts by its curves. Each property of `Object.rlmuscle` counts while it is off its
default, so a setting that a later version adds makes no bake stale.
"""

from collections.abc import Iterator

import bpy
import numpy as np
from bpy.types import ID, FCurve, Object, bpy_prop_collection, bpy_struct

from rlmuscle.records import digest
from rlmuscle.settings import ESTIMATED

from . import PREFIX
from .anatomy_objects import activation_curves
from .bakes import INPUTS_PROPERTY, Bake
from .cache_files import is_intact, played_file
from .curves import playing_curves, playing_strips
from .declared import automatic
from .meshes import skin_meshes
from .own_muscles import own_muscles
from .properties import COSMETIC, chosen_frames
from .rig_mapping import corrections
from .sampling import scene_fps
from .space import read_matrices, read_vectors

# Properties of `Object.rlmuscle` that do not bear on a bake, or that count in another way.
_IGNORED = {
    *COSMETIC,
    "rna_type",
    "device",
    "cache_folder",
    "mapping",
    "use_frame_range",
    "frame_start",
    "frame_end",
}
_CHANNELS = {
    "location": 3,
    "rotation_quaternion": 4,
    "rotation_euler": 3,
    "rotation_axis_angle": 4,
    "scale": 3,
}
_STRIP = ["frame_start", "frame_end", "action_frame_start", "action_frame_end", "blend_type", "extrapolation"]
_STRIP += ["blend_in", "blend_out", "use_reverse"]
_WEIGHED = 3000  # vertices of a mesh whose weights count: reading them all would stall


def fingerprint(armature: Object) -> dict[str, str]:
    named: list[Object] = []
    settings: list[object] = [_settings(armature.rlmuscle, _animated(armature), named), corrections(armature)]
    for obj in own_muscles(armature):
        named.append(obj)
        settings.append([obj.name, _settings(obj.rlmuscle, set(), [])])
    shapes = sorted(digest(_mesh(obj)) for obj in named if obj.type == "MESH")
    if armature.rlmuscle.source == "curves":
        settings.append([_curve(curve) for curve in activation_curves(armature).values()])
    timing = (chosen_frames(armature), round(scene_fps(), 4), bpy.context.scene.unit_settings.scale_length)
    return {
        "settings": digest(sorted(map(digest, settings)), shapes),
        "animation": digest(timing, sorted(digest(_motion(obj)) for obj in _movers([armature, *named]))),
        "character": character_digest(armature),
    }


def character_digest(armature: Object) -> str:
    meshes = sorted(digest(_mesh(obj)) for obj in skin_meshes(armature))
    return digest(read_matrices(armature.data.bones, "matrix_local").round(5) + 0.0, meshes)


def changes(bake: Bake) -> list[str]:
    """Which of the settings, the animation and the character have changed since the playing bake."""
    record = bake.record()
    stored = record[INPUTS_PROPERTY].to_dict() if record else {}
    return [name for name, now in fingerprint(bake.armature).items() if stored.get(name, now) != now]


def is_damaged(bake: Bake) -> bool:
    """Whether a file that it plays is missing, or is not as it was written."""
    parts = [part for parts in bake.parts().values() for part in parts]
    parts += [modifier for obj in bake.objects() for modifier in obj.modifiers]
    files = {played_file(part) for part in parts if isinstance(part, bpy.types.Modifier)}
    return not all(is_intact(path) for path in files if path)


def _settings(group: bpy_struct, animated: set[str], named: list[Object]) -> dict[str, object]:
    """Objects that the settings point to are added to `named`."""
    values: dict[str, object] = {}
    for name in filter(group.is_property_set, sorted(set(group.bl_rna.properties.keys()) - _IGNORED)):
        about, value = group.bl_rna.properties[name], getattr(group, name)
        if name in ESTIMATED and getattr(group, automatic(name), False):
            continue
        if isinstance(value, Object):
            named.append(value)
            values[name] = True
        elif about.type in ("POINTER", "COLLECTION") and not isinstance(value, ID):
            members = value if about.type == "COLLECTION" else [value] if value else []
            found = [_settings(member, animated, named) for member in members]
            if found := [member for member in found if member.keys() - {"name"}]:
                values[name] = found
        elif isinstance(value, str | int | float) and value != about.default:
            values |= {} if group.path_from_id(name) in animated else {name: value}
    return values


def _movers(objects: list[Object]) -> set[Object]:
    """These, and all that they follow as parents, constraint targets and drivers."""
    found: set[Object] = set()
    while objects:
        obj = objects.pop()
        if isinstance(obj, Object) and obj not in found:
            found.add(obj)
            drivers = obj.animation_data.drivers if obj.animation_data else ()
            objects += [
                target.id for c in drivers for variable in c.driver.variables for target in variable.targets
            ]
            objects += [getattr(c, end, None) for c in _constraints(obj) for end in ("target", "pole_target")]
            objects.append(obj.parent)
    return found


def _constraints(obj: Object) -> Iterator[bpy_struct]:
    for owner in (obj, *(obj.pose.bones if obj.pose else ())):
        yield from owner.constraints


def _animated(owner: ID) -> set[str]:
    return {curve.data_path for curve in playing_curves(owner)}


def _motion(obj: Object) -> object:
    curves = playing_curves(obj)
    animated = {curve.data_path for curve in curves}
    still: list[object] = [list(getattr(obj, name)) for name in _CHANNELS if name not in animated]
    if obj.pose:
        paths = [bone.path_from_id() for bone in obj.pose.bones]
        for name, size in _CHANNELS.items():
            free = [f"{path}.{name}" not in animated for path in paths]
            still.append(_floats(obj.pose.bones, name, size)[free].round(5) + 0.0)
        for path, bone in zip(paths, obj.pose.bones, strict=True):  # such as switches between IK and FK
            numbers = [item for item in sorted(bone.items()) if isinstance(item[1], int | float)]
            still += [item for item in numbers if f'{path}["{item[0]}"]' not in animated]
    for constraint in _constraints(obj):
        plain = [name for name in ("enabled", "influence") if constraint.path_from_id(name) not in animated]
        still.append(
            [constraint.type, getattr(constraint, "subtarget", ""), *(getattr(constraint, n) for n in plain)]
        )
    strips = [[getattr(strip, name) for name in _STRIP] for strip in playing_strips(obj)]
    return (
        still,
        strips,
        sorted(digest(_curve(curve)) for curve in curves if not curve.data_path.startswith("hide_")),
    )


def _curve(curve: FCurve) -> object:
    points = curve.keyframe_points
    kinds = np.empty(len(points), np.int32)
    points.foreach_get("interpolation", kinds)
    keys = np.hstack([_floats(points, name, 2) for name in ("co", "handle_left", "handle_right")])
    how = (curve.mute, curve.extrapolation, len(curve.modifiers), curve.driver and curve.driver.expression)
    return curve.data_path, curve.array_index, how, keys.round(4) + 0.0, kinds


def _mesh(obj: Object) -> object:
    mesh, keys = obj.data, obj.data.shape_keys
    picked = (mesh.vertices[i] for i in range(0, len(mesh.vertices), 1 + len(mesh.vertices) // _WEIGHED))
    weights = np.array([(entry.group, entry.weight) for vertex in picked for entry in vertex.groups])
    animated = _animated(keys) if keys else set()
    theirs = [key for key in (keys.key_blocks[1:] if keys else ()) if not key.name.startswith(PREFIX)]
    values = [key.value for key in theirs if not key.mute and key.path_from_id("value") not in animated]
    modifiers = [m.type for m in obj.modifiers if m.type in ("ARMATURE", "MIRROR", "MASK", "NODES")]
    dual = [m.use_deform_preserve_volume for m in obj.modifiers if m.type == "ARMATURE"]
    points = read_vectors(mesh.attributes["position"].data, "vector") if mesh.vertices else None
    return points, weights, [value for value in values if value], modifiers, dual


def _floats(items: bpy_prop_collection, name: str, size: int) -> np.ndarray:
    values = np.empty((len(items), size), np.float32)
    items.foreach_get(name, values.ravel())
    return values
