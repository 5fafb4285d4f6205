"""The add-on's preferences: where the engine is, and how it is set up."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import AddonPreferences, Context

from rlmuscle.errors import InputError

from .engine import default_python
from .installer import Installation, default_home


class Preferences(AddonPreferences):
    bl_idname = __package__
    __annotations__ = {
        "engine_python": StringProperty(
            name="Engine Python",
            description="To use an environment that already has the engine, its Python program: "
            "bin/python, or Scripts\\python.exe on Windows",
            subtype="FILE_PATH",
        ),
        "engine_folder": StringProperty(
            name="Engine Folder",
            description="Where the engine is set up. If empty, among your own program data",
            subtype="DIR_PATH",
        ),
        "wheel_folder": StringProperty(
            name="Wheel Folder",
            description="To set up without a download, a folder with the wheels that the engine needs",
            subtype="DIR_PATH",
        ),
        "use_cuda": BoolProperty(
            name="Use an NVIDIA Card",
            description="Also set up CUDA, if the machine has a card for it",
            default=True,
        ),
    }

    def draw(self, context: Context) -> None:
        from .setup_panel import draw_preferences  # which reads these

        draw_preferences(self.layout, self)


def stored() -> AddonPreferences | None:
    """None where the add-on is registered by a script, as on the command line."""
    addon = bpy.context.preferences.addons.get(__package__)
    return addon.preferences if addon else None


def chosen_path(name: str) -> Path | None:
    text = getattr(stored(), name, "")
    return Path(bpy.path.abspath(text)).expanduser().absolute() if text else None


def installation() -> Installation:
    return Installation(chosen_path("engine_folder") or default_home())


def existing_python() -> Path | None:
    """An environment that the user named, or the running one if that holds the engine."""
    named = os.environ.get("RLMUSCLE_PYTHON") or stored() is None or _runs_engine()
    return chosen_path("engine_python") or (default_python() if named else None)


def engine_python() -> Path:
    if python := existing_python():
        return python
    if installation().state() != "ready":
        raise InputError("The engine is not set up. Click Set Up Engine in the RLMuscle tab.")
    return installation().python


@cache
def _runs_engine() -> bool:
    return all(find_spec(name) for name in ("igl", "mujoco", "numba", "torch"))


CLASSES = (Preferences,)
