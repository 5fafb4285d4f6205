"""What a file stores of a crowd's set-up: `Object.rlmuscle_crowd` and `Scene.rlmuscle_crowd`."""

from dataclasses import Field, fields
from typing import Any, TypeVar

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
)
from bpy.types import Collection, Object, PropertyGroup, Scene

from rlmuscle.crowd.scene.description import CrowdSettings, Manner

from .declared import LISTED, STATIC, declared

_POINTER = {"override": {"LIBRARY_OVERRIDABLE"}}
Declared = TypeVar("Declared")


def _property(setting: Field[Any]) -> object:
    about = setting.metadata
    if type(setting.default) is not int:
        return declared(setting, update=lambda self, context: None)
    low, high = about["range"]
    return IntProperty(
        name=about["label"], description=about["help"], default=setting.default, min=low, max=high, **STATIC
    )


def read_settings(stored: PropertyGroup, kind: type[Declared]) -> Declared:
    return kind(**{setting.name: getattr(stored, setting.name) for setting in fields(kind)})  # type: ignore[arg-type]


def write_settings(stored: PropertyGroup, values: Any) -> None:
    for setting in fields(values):
        setattr(stored, setting.name, getattr(values, setting.name))


class CrowdStop(PropertyGroup):
    __annotations__ = {
        "object": PointerProperty(
            type=Object, name="Area", description="A mesh, a curve or an empty", **_POINTER
        ),
        "timed": BoolProperty(name="On Time", description="Be there on a certain frame", **STATIC),
        "frame": FloatProperty(
            name="Frame", description="When to be there", default=100, precision=0, step=100, **STATIC
        ),
    }


class CrowdCharacter(PropertyGroup):
    __annotations__ = {
        "object": PointerProperty(
            type=Object,
            name="Character",
            description="A rigged humanoid, of which people are copies",
            poll=lambda self, obj: obj.type == "ARMATURE",
            **_POINTER,
        ),
    }


class CrowdPart(PropertyGroup):
    __annotations__ = {
        "role": EnumProperty(
            name="Role",
            description="What this object is to the crowd",
            items=[
                ("NONE", "None", "The crowd ignores it, unless it is a goal or a waypoint"),
                ("GROUND", "Ground", "People walk on it and its children: floors, slopes and stairs"),
                ("OBSTACLE", "Obstacle", "People keep clear of it and its children. It may be animated"),
                ("START", "Start", "People start within its outline"),
            ],
            **STATIC,
        ),
        "goal": PointerProperty(type=CrowdStop, **_POINTER),
        "waypoints": CollectionProperty(type=CrowdStop, **LISTED),
        "characters": CollectionProperty(type=CrowdCharacter, **LISTED),
        **{setting.name: _property(setting) for setting in fields(Manner)},
    }


class CrowdState(PropertyGroup):
    __annotations__ = {
        "people": PointerProperty(type=Collection, name="People", description="The last simulated crowd"),
        "paths": PointerProperty(type=Collection, name="Paths", description="The last preview"),
        "take": IntProperty(name="Take", description="How often people have been redone", min=0, **STATIC),
        **{setting.name: _property(setting) for setting in fields(CrowdSettings)},
    }


CLASSES = (CrowdStop, CrowdCharacter, CrowdPart, CrowdState)


def register() -> None:
    Object.rlmuscle_crowd = PointerProperty(type=CrowdPart, **_POINTER)
    Scene.rlmuscle_crowd = PointerProperty(type=CrowdState)


def unregister() -> None:
    del Object.rlmuscle_crowd, Scene.rlmuscle_crowd
