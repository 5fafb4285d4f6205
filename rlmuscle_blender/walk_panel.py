"""Walk Path's settings, button and panel."""

from typing import cast

import bpy
from bpy.props import BoolProperty, FloatProperty, PointerProperty
from bpy.types import Collection, Context, Object, Operator, Panel, PropertyGroup

from rlmuscle.errors import InputError

from .background import BackgroundOperator
from .declared import STATIC
from .operators import active_armature
from .panel import Subpanel
from .steps import Steps
from .walking import walk

_OVERRIDABLE = {"override": {"LIBRARY_OVERRIDABLE"}}


class WalkSettings(PropertyGroup):
    """`Object.rlmuscle_walk`. The speed is the curve's, so that its keys outlive the armature's action."""

    __annotations__ = {
        "path": PointerProperty(
            type=Object,
            name="Path",
            description="The curve to walk along, from its first point. It need not lie on the ground",
            poll=lambda self, obj: obj.type == "CURVE",
            **_OVERRIDABLE,
        ),
        "ground": PointerProperty(
            type=Collection,
            name="Ground",
            description="The meshes to walk on. Leave it empty for every visible mesh but characters",
            **_OVERRIDABLE,
        ),
        "speed": FloatProperty(
            name="Speed (m/s)",
            description="0 stands, 1.3 walks and 2.2 or more jogs. It can be keyed",
            default=1.3,
            min=0.0,
            soft_max=3.0,
            max=10.0,
            **_OVERRIDABLE,
        ),
        "ease": BoolProperty(
            name="Slow on Hard Ground",
            description="Take stairs, steep slopes and rough ground no faster than a person would",
            default=True,
            **STATIC,
        ),
    }


class WalkPath(BackgroundOperator, Operator):
    """Let the character balance and step along its path in physics, and key the result as a new action"""

    bl_idname = "rlmuscle.walk_path"
    bl_label = "Walk Path"

    def steps(self) -> Steps[None]:
        armature = active_armature(bpy.context)
        if armature is None:
            raise InputError(
                "The active object has no armature. Select a character's armature or skinned mesh."
            )
        curves = [obj for obj in bpy.context.selected_objects if obj.type == "CURVE"]
        if armature.rlmuscle_walk.path is None and len(curves) == 1:
            armature.rlmuscle_walk.path = curves[0]
        report = yield from walk(armature)
        self.report({"INFO"}, f"Keyed {report['frames']} frames in the action '{report['action']}'")
        for warning in report["warnings"]:
            self.report({"WARNING"}, warning)


class WalkPanel(Subpanel, Panel):
    bl_idname = "RLMUSCLE_PT_walk"
    bl_order = 17
    bl_label = "Walk Path"

    def draw(self, context: Context) -> None:
        layout, stored = self.layout, cast(Object, active_armature(context)).rlmuscle_walk
        layout.prop(stored, "path")
        layout.prop(stored, "ground")
        if stored.path:
            layout.prop(stored.path.rlmuscle_walk, "speed")
            layout.prop(stored.path.rlmuscle_walk, "ease")
        layout.operator(WalkPath.bl_idname, icon="ANIM_DATA")


CLASSES = (WalkSettings, WalkPath, WalkPanel)


def register() -> None:
    Object.rlmuscle_walk = PointerProperty(type=WalkSettings, **_OVERRIDABLE)


def unregister() -> None:
    del Object.rlmuscle_walk
