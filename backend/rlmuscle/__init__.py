"""The RLMuscle engine: from a rigged character and its motion to muscle activations and flesh.

The public names load on first use, because Blender imports this package and has none of its libraries.
"""

from importlib import import_module
from typing import Any

_PUBLIC = {
    "pipeline": ("simulate",),
    "simulation": ("Result",),
    "results": ("Chunk",),
    "settings": ("Settings",),
    "character": ("Animation", "Armature", "Character", "Item", "Load", "Scene", "Skin"),
    "direction": ("Curves", "Direction", "Edit", "OwnMuscle"),
    "cache": ("Cache",),
    "basis": ("fit_basis",),
    "errors": ("InputError",),
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
