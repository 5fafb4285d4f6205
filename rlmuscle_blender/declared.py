"""Blender properties for the settings that `rlmuscle.settings` declares, and the version that stores them."""

from dataclasses import Field
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import Context, Object, PropertyGroup

from rlmuscle.errors import InputError
from rlmuscle.settings import ESTIMATED

SETTINGS_FORMAT = 2  # 1 had no direction, and reads as it is
STATIC: dict[str, Any] = {"options": set(), "override": {"LIBRARY_OVERRIDABLE"}}  # takes no keys
LISTED: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE", "USE_INSERTION"}}


def automatic(name: str) -> str:
    """The switch that leaves one of the `ESTIMATED` settings to the engine. Setting a value turns it off."""
    return f"auto_{name}"


def stamp(owner: Object) -> None:
    if owner.rlmuscle.format < SETTINGS_FORMAT:
        owner.rlmuscle.format = SETTINGS_FORMAT


def check_stamp(owner: Object) -> None:
    if owner.rlmuscle.format > SETTINGS_FORMAT:
        raise InputError(f"The settings of '{owner.name}' are from a newer RLMuscle. Update the add-on.")


def declared(setting: Field[Any], **more: Any) -> object:
    about = setting.metadata

    def changed(self: PropertyGroup, context: Context) -> None:
        stamp(self.id_data)
        if setting.name in ESTIMATED:
            setattr(self, automatic(setting.name), False)

    common = STATIC | {
        "name": about["label"],
        "description": about["help"],
        "default": about.get("typical", setting.default),
        "update": changed,
        "options": {"ANIMATABLE"} if about.get("keyed") else set(),
        **more,
    }
    if "choices" in about:
        return EnumProperty(
            items=[(choice, label, "") for choice, label in about["choices"].items()], **common
        )
    if "range" in about:
        low, high = about["range"]
        return FloatProperty(min=low, max=high, subtype="NONE" if "typical" in about else "FACTOR", **common)
    if about.get("metavar") == "FOLDER":
        relative = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5, 0) else set()
        return StringProperty(subtype="DIR_PATH", **common | {"options": relative})
    return BoolProperty(**common) if isinstance(setting.default, bool) else StringProperty(**common)
