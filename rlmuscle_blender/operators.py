"""Simulate Muscles and Clear Bake."""

import bpy
from bpy.props import IntProperty
from bpy.types import Context, Object, Operator

from rlmuscle.cache import default_folder
from rlmuscle.errors import InputError

from . import linking
from .background import FAILURES, BackgroundOperator, can_start, refuse
from .baking import clear_bake
from .meshes import armature_of
from .simulation import simulate
from .steps import Steps


def active_armature(context: Context) -> Object | None:
    return armature_of(context.view_layer.objects.active)


def chosen_armature() -> Object:
    armature = active_armature(bpy.context)
    if armature is None:
        raise InputError("The active object has no armature. Select a character's armature or skinned mesh.")
    return armature


class SimulateMuscles(BackgroundOperator, Operator):
    """Find the muscle activity that the animation needs, simulate the flesh, and bake it to shape keys"""

    bl_idname = "rlmuscle.simulate"
    bl_label = "Simulate Muscles"

    def steps(self) -> Steps[None]:
        active = bpy.context.view_layer.objects.active
        armature = linking.realise(active) if linking.instanced_armature(active) else chosen_armature()
        outcome = yield from simulate(armature, default_folder())
        frames, muscles = outcome.activations.shape
        self.report({"INFO"}, f"Baked {muscles} muscles over {frames} frames")
        for warning in outcome.report["warnings"]:
            self.report({"WARNING"}, warning)


class CharacterOperator:
    """A button that acts at once on the active character. Subclasses say how in `run`."""

    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return can_start(cls)

    def run(self, armature: Object) -> None:
        raise NotImplementedError

    def execute(self, context: Context) -> set[str]:
        try:
            self.run(chosen_armature())
        except FAILURES as error:
            return refuse(self, error)
        return {"FINISHED"}


class ClearBake(CharacterOperator, Operator):
    """Remove the character's baked shape keys, muscles and bones"""

    bl_idname = "rlmuscle.clear_bake"
    bl_label = "Clear Bake"
    __annotations__ = {
        "number": IntProperty(description="One action's bake, or 0 for all", options={"HIDDEN", "SKIP_SAVE"})
    }

    def run(self, armature: Object) -> None:
        clear_bake(armature, self.number or None)


CLASSES = (SimulateMuscles, ClearBake)
