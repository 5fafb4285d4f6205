"""Which meshes are a character's skin, and whether shape keys can carry a bake on them."""

import bpy
from bpy.types import Modifier, Object, ShapeKey

from rlmuscle.errors import InputError

from . import PREFIX

FORMAT = 1  # of what a bake stores in a file
FORMAT_PROPERTY = "rlm_format"  # holds that version, on every object that a bake creates
HIDDEN_PROPERTY = "rlm_hidden"  # on skin that the muscle view hides: its former `hide_render`

# Ahead of the Armature, these keep the vertices and shape the skin that the muscles are fitted into.
RESHAPING = frozenset(
    {
        *("CAST", "CORRECTIVE_SMOOTH", "CURVE", "DATA_TRANSFER", "DISPLACE", "HOOK", "LAPLACIANDEFORM"),
        *("LAPLACIANSMOOTH", "LATTICE", "SIMPLE_DEFORM", "SMOOTH", "WARP"),
        *("VERTEX_WEIGHT_EDIT", "VERTEX_WEIGHT_MIX", "VERTEX_WEIGHT_PROXIMITY"),
    }
)
# These pass a shape key on, and leave the surface where it is.
_NEUTRAL = frozenset(
    {
        *("BEVEL", "COLLISION", "EDGE_SPLIT", "MASK", "MULTIRES", "NORMAL_EDIT", "PARTICLE_SYSTEM"),
        *("SOLIDIFY", "SUBSURF", "TRIANGULATE", "UV_PROJECT", "UV_WARP", "WEIGHTED_NORMAL", "WELD"),
    }
)
# Wherever they stand, these show something other than the mesh that carries the keys.
_REPLACING = frozenset({"ARRAY", "MESH_CACHE", "MESH_SEQUENCE_CACHE", "MIRROR", "SCREW", "SKIN"})


def armature_of(obj: Object | None) -> Object | None:
    """The object itself if it is an armature, or the armature that deforms it."""
    if obj is not None and FORMAT_PROPERTY in obj:
        return armature_of(obj.parent)
    if obj is None or obj.type == "ARMATURE":
        return obj
    return next((m.object for m in obj.modifiers if m.type == "ARMATURE" and m.object), None)


def bound_meshes(armature: Object) -> list[Object]:
    """The user's meshes that have an Armature modifier for this armature, hidden ones included."""
    return [
        obj
        for obj in sorted(bpy.context.scene.objects, key=lambda obj: obj.name)
        if obj.type == "MESH"
        and FORMAT_PROPERTY not in obj
        and any(m.type == "ARMATURE" and m.object == armature for m in obj.modifiers)
    ]


def skin_meshes(armature: Object) -> list[Object]:
    """The visible meshes that the armature deforms."""
    return [
        obj
        for obj in bound_meshes(armature)
        if (obj.visible_get() or HIDDEN_PROPERTY in obj)
        and obj.data.polygons
        and any(_skins(modifier, armature) for modifier in obj.modifiers)
    ]


def modifiers_ahead(obj: Object, armature: Object) -> list[Modifier]:
    """The enabled modifiers that run before the armature deforms the mesh."""
    first = next(index for index, modifier in enumerate(obj.modifiers) if _skins(modifier, armature))
    return [m for m in obj.modifiers[:first] if m.show_viewport or m.show_render]


def baked_objects(armature: Object) -> list[Object]:
    """The objects that a bake added for this armature."""
    return [obj for obj in bpy.data.objects if FORMAT_PROPERTY in obj and armature_of(obj) == armature]


def baked_keys(obj: Object) -> list[ShapeKey]:
    """The corrections that a bake added to a mesh."""
    keys = obj.data.shape_keys
    return [key for key in keys.key_blocks[1:] if key.name.startswith(PREFIX)] if keys else []


def check_bakeable(obj: Object, armature: Object) -> None:
    """Refuse a mesh on which animated shape keys would not show the simulation."""
    problem = _modifier_problem(obj, armature) or _data_problem(obj) or _key_problem(obj)
    if problem:
        raise InputError(f"The mesh '{obj.name}' {problem}, or hide the mesh to leave it out.")


def _skins(modifier: Modifier, armature: Object) -> bool:
    return modifier.type == "ARMATURE" and modifier.object == armature and modifier.show_viewport


def _modifier_problem(obj: Object, armature: Object) -> str | None:
    for modifier in obj.modifiers:
        if modifier.type in _REPLACING and (modifier.show_viewport or modifier.show_render):
            return f"gets its shape from the modifier '{modifier.name}'. Apply that modifier"
    for modifier in modifiers_ahead(obj, armature):
        if modifier.type not in RESHAPING | _NEUTRAL:
            return f"has the modifier '{modifier.name}' ahead of its Armature. Apply it, move it down"
    return None


def _data_problem(obj: Object) -> str | None:
    if obj.data.library or obj.data.override_library:
        return "is linked from another file, so it cannot take shape keys. Make it local"
    if any(other != obj and other.data == obj.data for other in bpy.data.objects):
        return "shares its data with another object. Use Object > Relations > Make Single User"
    if obj.mode == "EDIT":
        return "is in Edit Mode. Leave Edit Mode"
    return None


def _key_problem(obj: Object) -> str | None:
    keys = obj.data.shape_keys
    if obj.show_only_shape_key:
        return "shows only one shape key. Unpin it in the Shape Keys panel"
    if keys and not keys.use_relative:
        return "has absolute shape keys. Make them relative"
    animation = keys and keys.animation_data
    if animation and (
        not animation.use_nla or animation.use_tweak_mode or any(t.is_solo for t in animation.nla_tracks)
    ):
        return "has its shape keys' NLA tracks switched off, soloed or in Tweak Mode. Let all tracks play"
    return None
