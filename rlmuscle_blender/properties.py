"""`Object.rlmuscle`: a character's settings, generated from the engine's `Settings`."""

from collections.abc import Mapping
from dataclasses import Field, fields
from typing import Any

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    StringProperty,
)
from bpy.types import Object, PropertyGroup

from rlmuscle.settings import ESTIMATED, Settings
from rlmuscle.wire import PLOT_AXES

from . import LAST_FRAME, view
from .rig_mapping import MappedSegment
from .sampling import whole_range
from .surroundings import StoredLoad, StoredSupport


def automatic(name: str) -> str:
    """The switch that leaves one of the `ESTIMATED` settings to the engine. Setting a value turns it off."""
    return f"auto_{name}"


def _property(setting: Field[Any]) -> object:
    about = setting.metadata
    common = {"name": about["label"], "description": about["help"], "default": setting.default}
    if "choices" in about:
        items = [(choice, label, "") for choice, label in about["choices"].items()]
        return EnumProperty(items=items, options=set(), **common)
    low, high = about["range"]
    if setting.name in ESTIMATED:
        return FloatProperty(
            min=low,
            max=high,
            update=lambda self, context: setattr(self, automatic(setting.name), False),
            options=set(),
            **common | {"default": about["typical"]},
        )
    return FloatProperty(min=low, max=high, subtype="FACTOR", options=set(), **common)


def _frame(name: str, description: str, default: int) -> object:
    return IntProperty(
        name=name, description=description, default=default, min=-LAST_FRAME, max=LAST_FRAME, options=set()
    )


class CharacterSettings(PropertyGroup):
    __annotations__ = {
        **{setting.name: _property(setting) for setting in fields(Settings)},
        **{
            automatic(name): BoolProperty(
                name="Auto", description="Estimate this from the character", default=True, options=set()
            )
            for name in ESTIMATED
        },
        "mapping": CollectionProperty(type=MappedSegment),
        "loads": CollectionProperty(type=StoredLoad),
        "supports": CollectionProperty(type=StoredSupport),
        "use_frame_range": BoolProperty(
            name="Frame Range",
            description="Simulate these frames, not the whole of the armature's animation",
            options=set(),
        ),
        "frame_start": _frame("Start", "First frame to simulate", 1),
        "frame_end": _frame("End", "Last frame to simulate", 250),
        "plot_muscles": StringProperty(
            name="Muscles",
            description="Names or parts of names, between commas",
            default="gluteus_max, rectus_fem, vastus_lat, semitendinosus, soleus, tibialis_ant",
            options=set(),
        ),
        "plot_over": EnumProperty(
            name="Over",
            description="Plot every frame, or the mean stride against measured EMG",
            items=[(axis, label, "") for axis, label in PLOT_AXES.items()],
            options=set(),
        ),
        "view": EnumProperty(
            name="View",
            description="What the viewport and renders show",
            items=[
                ("SKIN", "Skin", "The character's own meshes"),
                ("MUSCLES", "Muscles", "Muscles coloured by activation, and bones"),
            ],
            get=lambda self: int(view.shows_muscles(self.id_data)),
            set=lambda self, value: view.show_muscles(self.id_data, bool(value)),
            options=set(),
        ),
    }


def engine_settings(armature: Object) -> Settings:
    names = {setting.name for setting in fields(Settings)} - set(_left_automatic(armature))
    return Settings(**{name: getattr(armature.rlmuscle, name) for name in names})


def show_estimates(armature: Object, report: Mapping[str, Any]) -> None:
    """Put what the engine estimated into the automatic fields, for the user to read and to start from."""
    for name in _left_automatic(armature):
        setattr(armature.rlmuscle, name, report[name])
        setattr(armature.rlmuscle, automatic(name), True)


def _left_automatic(armature: Object) -> list[str]:
    return [name for name in ESTIMATED if getattr(armature.rlmuscle, automatic(name))]


def chosen_frames(armature: Object) -> range:
    stored = armature.rlmuscle
    return (
        range(stored.frame_start, stored.frame_end + 1) if stored.use_frame_range else whole_range(armature)
    )


CLASSES = (CharacterSettings,)
