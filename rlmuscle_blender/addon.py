"""Registers the add-on's classes with Blender."""

import bpy

from . import operators, panel, preferences, properties

CLASSES = (*preferences.CLASSES, *properties.CLASSES, *operators.CLASSES, *panel.CLASSES)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.Object.rlmuscle = bpy.props.PointerProperty(type=properties.CharacterSettings)


def unregister() -> None:
    operators.stop_running()
    del bpy.types.Object.rlmuscle
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
