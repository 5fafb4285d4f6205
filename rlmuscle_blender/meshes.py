"""Which meshes are a character's skin, and whether shape keys can carry a bake on them."""

from collections.abc import Iterable

import bpy
from bpy.types import Modifier, Object, ShapeKey

from rlmuscle.errors import InputError

from . import PREFIX

FORMAT = 2  # of what a bake stores in a file
FORMAT_PROPERTY = "rlm_format"  # holds that version, on every object that a bake creates
HIDDEN_PROPERTY = "rlm_hidden"  # on skin that the muscle view hides: its former `hide_render`
SHELVED_PROPERTY = "rlm_shelved"  # on the objects of another action's bake
ORIGINAL_PROPERTY = "rlm_original"  # on the copy of an object or of mesh data: what it stands for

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
# Ahead of the Armature, these make vertices that shape keys cannot move apart. A copy has them applied.
_GENERATING = frozenset({"ARRAY", "BOOLEAN", "DECIMATE", "MIRROR", "NODES", "SCREW", "WIREFRAME"})
# These blur what shape keys do. Ahead of the Armature, a copy has them applied too.
SMOOTHING = frozenset({"CORRECTIVE_SMOOTH", "LAPLACIANSMOOTH", "SMOOTH"})
# Wherever they stand, these show something other than the mesh that carries the keys.
_REPLACING = frozenset({"MESH_CACHE", "MESH_SEQUENCE_CACHE", "SKIN"})


def armature_of(obj: Object | None) -> Object | None:
    """The object itself if it is an armature, or the armature that deforms it."""
    if obj is not None and FORMAT_PROPERTY in obj:
        return armature_of(obj.parent)
    if obj is None or obj.type == "ARMATURE":
        return obj
    deforming = (m.object for m in obj.modifiers if m.type == "ARMATURE" and m.object)
    return _muscle_of(obj) or next(deforming, None)


def bound_meshes(armature: Object) -> list[Object]:
    """The user's meshes that have an Armature modifier for this armature, hidden ones included."""
    return [
        obj
        for obj in sorted(bpy.context.scene.objects, key=lambda obj: obj.name)
        if obj.type == "MESH"
        and FORMAT_PROPERTY not in obj
        and not _muscle_of(obj)
        and any(m.type == "ARMATURE" and m.object == armature for m in obj.modifiers)
    ]


def skin_meshes(armature: Object) -> list[Object]:
    """The visible meshes that the armature deforms. If all are hidden, those that a render shows."""
    bound = [obj for obj in bound_meshes(armature) if obj.data.polygons and skinning_modifiers(obj, armature)]
    replaced = {obj.get(ORIGINAL_PROPERTY) for obj in bound}
    bound = [obj for obj in bound if obj not in replaced]
    visible = [obj for obj in bound if obj.visible_get() or HIDDEN_PROPERTY in obj]
    return visible or [obj for obj in bound if not obj.hide_render]


def skinning_modifiers(obj: Object, armature: Object) -> list[Modifier]:
    return [m for m in obj.modifiers if m.type == "ARMATURE" and m.object == armature and m.show_viewport]


def modifiers_ahead(obj: Object, armature: Object) -> list[Modifier]:
    """The user's enabled modifiers that run before the armature deforms the mesh."""
    first = obj.modifiers.find(skinning_modifiers(obj, armature)[0].name)
    return _enabled(obj.modifiers[:first])


def modifiers_to_apply(obj: Object, armature: Object) -> list[str]:
    """Those that must be part of the mesh before each vertex can move on its own. A Mirror always must."""
    ahead = modifiers_ahead(obj, armature)
    while ahead and not (ahead[-1].type in _GENERATING | SMOOTHING and ahead[-1].show_render):
        ahead.pop()
    if all(m.type == "MIRROR" for m in ahead if m.type in _GENERATING):
        ahead = [m for m in ahead if m.type not in _NEUTRAL]
    return [m.name for m in _enabled(obj.modifiers) if m in ahead or m.type == "MIRROR"]


def has_foreign_data(obj: Object) -> bool:
    """Whether the mesh data is another file's, or also another object's."""
    mesh = obj.data
    sharers = (
        other
        for other in bpy.data.objects
        if other != obj and other.type == "MESH" and mesh in (other.data, other.data.get(ORIGINAL_PROPERTY))
    )
    return bool(mesh.library or mesh.override_library or (mesh.users > 1 and any(sharers)))


def baked_objects(armature: Object) -> list[Object]:
    """The objects that the playing bake added for this armature."""
    playing = (obj for obj in bpy.data.objects if FORMAT_PROPERTY in obj and SHELVED_PROPERTY not in obj)
    return [obj for obj in playing if armature_of(obj) == armature]


def baked_keys(obj: Object) -> list[ShapeKey]:
    """The corrections that a bake added to a mesh."""
    keys = obj.data.shape_keys
    return [key for key in keys.key_blocks[1:] if key.name.startswith(PREFIX)] if keys else []


def check_bakeable(obj: Object, armature: Object) -> None:
    """Refuse a mesh on which animated shape keys would not show the simulation."""
    problem = _modifier_problem(obj, armature) or _key_problem(obj)
    if problem:
        raise InputError(f"The mesh '{obj.name}' {problem}, or hide the mesh to leave it out.")


def _muscle_of(obj: Object) -> Object | None:
    return obj.rlmuscle.muscle_of if hasattr(obj, "rlmuscle") else None  # tools sample without the add-on


def _enabled(modifiers: Iterable[Modifier]) -> list[Modifier]:
    return [m for m in modifiers if (m.show_viewport or m.show_render) and not m.name.startswith(PREFIX)]


def _modifier_problem(obj: Object, armature: Object) -> str | None:
    if not skinning_modifiers(obj, armature):
        return "has its Armature modifier switched off. Switch it on"
    for modifier in _enabled(obj.modifiers):
        if modifier.type in _REPLACING:
            return f"gets its shape from the modifier '{modifier.name}'. Apply that modifier"
    for modifier in modifiers_ahead(obj, armature):
        if modifier.type not in RESHAPING | _NEUTRAL | _GENERATING:
            return f"has the modifier '{modifier.name}' ahead of its Armature. Apply it, move it down"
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
