"""Registers the add-on's classes with Blender."""

import bpy

from . import (
    background,
    bake_operators,
    bake_panels,
    bake_status,
    bakes,
    crowd_panel,
    crowd_properties,
    direct_operators,
    direct_panels,
    list_operators,
    mapping_operators,
    operators,
    panel,
    plotting,
    preferences,
    properties,
    rig_mapping,
    setup_operators,
    surroundings,
    walk_panel,
)

_MODULES = (
    background,
    preferences,
    setup_operators,
    rig_mapping,
    surroundings,
    properties,
    bakes,
    bake_status,
    operators,
    bake_operators,
    list_operators,
    direct_operators,
    mapping_operators,
    plotting,
    panel,
    direct_panels,
    bake_panels,
    walk_panel,
    crowd_properties,
    crowd_panel,
)
CLASSES = tuple(cls for module in _MODULES for cls in module.CLASSES)


def _call(name: str) -> None:
    """A module with handlers or timers has a `register` and an `unregister` of its own."""
    for module in _MODULES:
        if hasattr(module, name):
            getattr(module, name)()


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.Object.rlmuscle = bpy.props.PointerProperty(
        type=properties.CharacterSettings, override={"LIBRARY_OVERRIDABLE"}
    )
    _call("register")


def unregister() -> None:
    background.stop_running()
    _call("unregister")
    del bpy.types.Object.rlmuscle
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
