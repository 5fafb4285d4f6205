"""The add-on's preferences: where the engine is."""

from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy.types import AddonPreferences, Context

from .engine import default_python


class Preferences(AddonPreferences):
    bl_idname = __package__
    __annotations__ = {
        "engine_python": StringProperty(
            name="Engine Python",
            description="The Python program of the environment in which the RLMuscle engine is installed",
            subtype="FILE_PATH",
        )
    }

    def draw(self, context: Context) -> None:
        self.layout.prop(self, "engine_python")
        self.layout.label(text="For example .venv/bin/python, or .venv\\Scripts\\python.exe on Windows")


def engine_python() -> Path:
    addon = bpy.context.preferences.addons.get(__package__)
    chosen = bpy.path.abspath(addon.preferences.engine_python) if addon else ""
    return Path(chosen) if chosen else default_python()


CLASSES = (Preferences,)
