"""A character has one bake for each action, and the one for the action that plays is switched on.

The bakes share the skin, so each has a number. It is in the names of the bake's shape keys, NLA tracks and
modifiers, and is a property of its objects. The muscles' object also holds what the bake was made from.
"""

import re
from dataclasses import dataclass
from typing import TypeAlias

import bpy
from bpy.app.handlers import persistent
from bpy.types import Action, Modifier, NlaTrack, Object, Scene, ShapeKey

from . import PREFIX
from .curves import leading_action
from .meshes import FORMAT_PROPERTY, SHELVED_PROPERTY, armature_of, baked_keys, bound_meshes
from .view import current_view, show_view

NUMBER_PROPERTY = "rlm_bake"
ROLE_PROPERTY = "rlm_role"  # muscles, bones, tets or rig
ACTION_PROPERTY = "rlm_action"
FRAMES_PROPERTY = "rlm_frames"  # the first, and one past the last
INPUTS_PROPERTY = "rlm_inputs"  # see `staleness`; the first format has none, and no action
_NUMBERED = re.compile(rf"{PREFIX}(?:#(\d+)_)?")

Part: TypeAlias = ShapeKey | NlaTrack | Modifier


def baked_parts(obj: Object) -> set[Part]:
    """What all bakes added to a mesh."""
    animation = obj.data.shape_keys and obj.data.shape_keys.animation_data
    named = (*(animation.nla_tracks if animation else ()), *obj.modifiers)
    return {*baked_keys(obj), *(part for part in named if part.name.startswith(PREFIX))}


def switch_part(part: Part, on: bool) -> None:
    """A cache plays only in its own frames, by drivers on its modifier."""
    if not isinstance(part, Modifier):
        part.mute = not on
        return
    animation = part.id_data.animation_data
    for name in ("show_viewport", "show_render"):
        setattr(part, name, on)
        if driver := animation and animation.drivers.find(part.path_from_id(name)):
            driver.mute = not on


def _is_on(part: Part) -> bool:
    if not isinstance(part, Modifier):
        return not part.mute
    animation = part.id_data.animation_data
    driver = animation and animation.drivers.find(part.path_from_id("show_viewport"))
    return not driver.mute if driver else part.show_viewport


def _number(part: Part) -> int:
    match = _NUMBERED.match(part.name)
    return int((match and match[1]) or 1)


@dataclass(frozen=True)
class Bake:
    armature: Object
    number: int

    @property
    def prefix(self) -> str:
        return PREFIX if self.number == 1 else f"{PREFIX}#{self.number}_"

    def objects(self) -> list[Object]:
        return [obj for obj in _objects(self.armature) if obj.get(NUMBER_PROPERTY, 1) == self.number]

    def parts(self) -> dict[Object, set[Part]]:
        """What it added to each of the user's meshes."""
        meshes = bound_meshes(self.armature)
        return {obj: {part for part in baked_parts(obj) if _number(part) == self.number} for obj in meshes}

    def record(self) -> Object | None:
        """The object that says what it was made from. The user may have deleted it."""
        return next((obj for obj in self.objects() if INPUTS_PROPERTY in obj), None)

    def action(self) -> Action | None:
        record = self.record()
        return record and record.get(ACTION_PROPERTY)

    def is_shelved(self) -> bool:
        return any(SHELVED_PROPERTY in obj for obj in self.objects())

    def is_shown(self) -> bool:
        """Whether it changes the skin."""
        parts = [part for parts in self.parts().values() for part in parts]
        return not parts or any(map(_is_on, parts))

    def show(self, shown: bool) -> None:
        for part in (part for parts in self.parts().values() for part in parts):
            switch_part(part, shown)
            if isinstance(part, ShapeKey) and not shown:
                part.value = 0.0  # exporters do not all heed a key's mute

    def shelve(self, shelved: bool) -> None:
        """Only the playing bake's objects have the plain names."""
        self.show(not shelved)
        for obj in self.objects():
            obj.name = _NUMBERED.sub(f"{PREFIX}#{self.number}_" if shelved else PREFIX, obj.name, count=1)
            obj.pop(SHELVED_PROPERTY, None)
            if shelved:
                obj[SHELVED_PROPERTY] = True
                obj.hide_viewport |= obj.type == "MESH"
                obj.hide_render |= obj.type == "MESH"


def _objects(armature: Object) -> list[Object]:
    return [obj for obj in bpy.data.objects if FORMAT_PROPERTY in obj and armature_of(obj) == armature]


def bakes_of(armature: Object) -> list[Bake]:
    numbers = {obj.get(NUMBER_PROPERTY, 1) for obj in _objects(armature)}
    numbers |= {_number(part) for obj in bound_meshes(armature) for part in baked_parts(obj)}
    return [Bake(armature, number) for number in sorted(numbers)]


def playing_bakes(armature: Object) -> list[Bake]:
    """One at most, unless the user has deleted the objects of others."""
    return [
        bake for bake in bakes_of(armature) if not bake.is_shelved() and (bake.objects() or bake.is_shown())
    ]


def follow_action(armature: Object) -> None:
    """Switch on the bake of the action that plays, if it has one, and shelve the others."""
    bakes, action = bakes_of(armature), leading_action(armature)
    suited = [bake for bake in bakes if bake.record() and bake.action() == action]
    wanted = min(suited, key=Bake.is_shelved, default=None)
    unwanted = [
        bake for bake in bakes if bake != wanted and not bake.is_shelved() and (wanted or bake.record())
    ]
    if unwanted or (wanted and wanted.is_shelved()):
        view = current_view(armature)
        show_view(armature, "SKIN")
        for bake in unwanted:
            bake.shelve(True)
        if wanted:
            wanted.shelve(False)
        show_view(armature, view)


@persistent
def _follow_actions(scene: Scene, *_: object) -> None:
    """This runs on every change and every frame, so it first looks only at what is cheap."""
    records = [obj for obj in scene.objects if INPUTS_PROPERTY in obj and obj.is_editable]
    for armature, record in [(armature_of(record), record) for record in records]:
        if armature is None or (armature.animation_data and armature.animation_data.use_tweak_mode):
            continue
        if (record.get(ACTION_PROPERTY) == leading_action(armature)) == (SHELVED_PROPERTY in record):
            follow_action(armature)


_HANDLERS = (bpy.app.handlers.depsgraph_update_pre, bpy.app.handlers.frame_change_pre)


def register() -> None:
    for handlers in _HANDLERS:
        handlers.append(_follow_actions)


def unregister() -> None:
    for handlers in _HANDLERS:
        handlers.remove(_follow_actions)


CLASSES = ()
