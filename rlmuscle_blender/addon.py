"""Registers the add-on's classes with Blender."""

import bpy

from . import (
    list_operators,
    mapping_operators,
    operators,
    panel,
    plotting,
    preferences,
    properties,
    rig_mapping,
    surroundings,
)

_MODULES = (
    preferences,
    rig_mapping,
    surroundings,
    properties,
    operators,
    list_operators,
    mapping_operators,
    plotting,
    panel,
)
CLASSES = tuple(cls for module in _MODULES for cls in module.CLASSES)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.Object.rlmuscle = bpy.props.PointerProperty(type=properties.CharacterSettings)


def unregister() -> None:
    operators.stop_running()
    del bpy.types.Object.rlmuscle
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
