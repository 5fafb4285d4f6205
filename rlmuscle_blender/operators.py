"""Simulate Muscles and Clear Bake."""

from contextlib import closing

from bpy.types import Context, Event, Object, Operator

from rlmuscle.errors import InputError

from .baking import clear_bake
from .meshes import armature_of
from .simulation import FAILURES, POLL_SECONDS, Simulation


def active_armature(context: Context) -> Object | None:
    return armature_of(context.view_layer.objects.active)


def _chosen_armature(context: Context) -> Object:
    armature = active_armature(context)
    if armature is None:
        raise InputError("The active object has no armature. Select a character's armature or skinned mesh.")
    return armature


def _can_run(operator: type[Operator], context: Context) -> bool:
    if SimulateMuscles.running:
        operator.poll_message_set("A simulation is running")
    elif context.mode.startswith("EDIT"):
        operator.poll_message_set("Leave Edit Mode first")
    else:
        return True
    return False


def _refuse(operator: Operator, error: Exception) -> set[str]:
    operator.report({"ERROR"}, str(error))
    return {"CANCELLED"}


def _redraw_sidebars(context: Context) -> None:
    areas = (area for window in context.window_manager.windows for area in window.screen.areas)
    for region in (region for area in areas if area.type == "VIEW_3D" for region in area.regions):
        if region.type == "UI":
            region.tag_redraw()


def stop_running() -> None:
    """End the button's simulation, if there is one."""
    simulation, SimulateMuscles.running = SimulateMuscles.running, None
    if simulation:
        simulation.close()


class SimulateMuscles(Operator):
    """Find the muscle activity that the animation needs, simulate the flesh, and bake it to shape keys"""

    bl_idname = "rlmuscle.simulate"
    bl_label = "Simulate Muscles"
    bl_options = {"UNDO"}
    running: Simulation | None = None

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _can_run(cls, context)

    def execute(self, context: Context) -> set[str]:
        """The blocking path, for scripts."""
        try:
            with closing(Simulation(_chosen_armature(context))) as simulation:
                simulation.wait(lambda stage, fraction: None)
                return self._bake(simulation)
        except FAILURES as error:
            return _refuse(self, error)

    def invoke(self, context: Context, event: Event) -> set[str]:
        try:
            SimulateMuscles.running = Simulation(_chosen_armature(context))
        except FAILURES as error:
            return _refuse(self, error)
        self._shown = ""
        self._timer = context.window_manager.event_timer_add(POLL_SECONDS, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        status = {"CANCELLED"}
        try:
            status = self._step(context, event)
        except FAILURES as error:
            _refuse(self, error)
        finally:
            if "PASS_THROUGH" not in status:
                self.cancel(context)
        return status

    def cancel(self, context: Context) -> None:
        """Blender also calls this when it opens another file or quits."""
        stop_running()
        context.window_manager.event_timer_remove(self._timer)
        if context.workspace:
            context.workspace.status_text_set(None)
        _redraw_sidebars(context)

    def _step(self, context: Context, event: Event) -> set[str]:
        simulation = SimulateMuscles.running
        if simulation is None or (event.type == "ESC" and event.value == "PRESS"):
            self.report({"INFO"}, "Simulation cancelled")
            return {"CANCELLED"}
        if event.type == "TIMER":
            worker = simulation.worker
            if not worker.poll():
                doing = f"{worker.stage}, {worker.fraction:.0%}"
            elif context.mode.startswith("EDIT"):
                doing = "ready to bake when you leave Edit Mode"
            else:
                return self._bake(simulation)
            if doing != self._shown:
                self._shown = doing
                context.workspace.status_text_set(f"Simulate Muscles: {doing}. Esc cancels.")
                _redraw_sidebars(context)
        return {"PASS_THROUGH"}

    def _bake(self, simulation: Simulation) -> set[str]:
        outcome = simulation.bake()
        self.report(
            {"INFO"}, f"Baked {len(outcome.surface.names)} muscles over {len(simulation.frames)} frames"
        )
        for warning in outcome.report["warnings"]:
            self.report({"WARNING"}, warning)
        return {"FINISHED"}


class CharacterOperator:
    """A button that acts at once on the active character. Subclasses say how in `run`."""

    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _can_run(cls, context)

    def run(self, armature: Object) -> None:
        raise NotImplementedError

    def execute(self, context: Context) -> set[str]:
        try:
            self.run(_chosen_armature(context))
        except FAILURES as error:
            return _refuse(self, error)
        return {"FINISHED"}


class ClearBake(CharacterOperator, Operator):
    """Remove the character's baked shape keys, muscles and bones"""

    bl_idname = "rlmuscle.clear_bake"
    bl_label = "Clear Bake"

    def run(self, armature: Object) -> None:
        clear_bake(armature)


CLASSES = (SimulateMuscles, ClearBake)
