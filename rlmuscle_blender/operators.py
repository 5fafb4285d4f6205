"""Simulate Muscles and Clear Bake."""

from contextlib import closing

import bpy
from bpy.types import Context, Object, Operator

from rlmuscle.errors import InputError

from .background import FAILURES, BackgroundOperator, can_start, refuse
from .baking import clear_bake
from .meshes import armature_of
from .simulation import Simulation
from .steps import Status, Steps


def active_armature(context: Context) -> Object | None:
    return armature_of(context.view_layer.objects.active)


def _chosen_armature(context: Context) -> Object:
    armature = active_armature(context)
    if armature is None:
        raise InputError("The active object has no armature. Select a character's armature or skinned mesh.")
    return armature


class SimulateMuscles(BackgroundOperator, Operator):
    """Find the muscle activity that the animation needs, simulate the flesh, and bake it to shape keys"""

    bl_idname = "rlmuscle.simulate"
    bl_label = "Simulate Muscles"

    def steps(self) -> Steps[None]:
        with closing(Simulation(_chosen_armature(bpy.context))) as simulation:
            yield from simulation.worker.steps()
            while bpy.context.mode.startswith("EDIT"):
                yield Status("Ready to bake when you leave Edit Mode", 1.0, waiting=True)
            outcome = simulation.bake()
        frames, muscles = outcome.activations.shape
        self.report({"INFO"}, f"Baked {muscles} muscles over {frames} frames")
        for warning in outcome.report["warnings"]:
            self.report({"WARNING"}, warning)


class CharacterOperator:
    """A button that acts at once on the active character. Subclasses say how in `run`."""

    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return can_start(cls, context)

    def run(self, armature: Object) -> None:
        raise NotImplementedError

    def execute(self, context: Context) -> set[str]:
        try:
            self.run(_chosen_armature(context))
        except FAILURES as error:
            return refuse(self, error)
        return {"FINISHED"}


class ClearBake(CharacterOperator, Operator):
    """Remove the character's baked shape keys, muscles and bones"""

    bl_idname = "rlmuscle.clear_bake"
    bl_label = "Clear Bake"

    def run(self, armature: Object) -> None:
        clear_bake(armature)


CLASSES = (SimulateMuscles, ClearBake)
