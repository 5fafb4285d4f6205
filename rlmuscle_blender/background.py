"""Buttons whose work goes on while Blender stays responsive. One runs at a time."""

import time
from dataclasses import dataclass

from bpy.types import Context, Event, Operator

from rlmuscle.errors import InputError

from .engine import EngineError
from .steps import Status, Steps, finish

FAILURES = (InputError, EngineError, OSError)  # each has a message for the user, and spares the scene
TICK_SECONDS = 0.02
SLICE_SECONDS = 0.05  # no further step starts after this, until Blender has redrawn


@dataclass
class Task:
    steps: Steps[None]
    status: Status


def can_start(operator: type[Operator]) -> bool:
    if BackgroundOperator.running:
        operator.poll_message_set("RLMuscle is busy")
    return not BackgroundOperator.running


def refuse(operator: Operator, error: Exception) -> set[str]:
    operator.report({"ERROR"}, str(error))
    return {"CANCELLED"}


def stop_running() -> None:
    """Cancel the running button's work, if there is any."""
    task, BackgroundOperator.running = BackgroundOperator.running, None
    if task:
        task.steps.close()
        BackgroundOperator.ended = time.monotonic()


class BackgroundOperator:
    """Subclasses give their work in `steps`. From a script, it runs at once."""

    bl_label: str
    bl_options = {"UNDO"}
    running: Task | None = None
    ended = 0.0  # `time.monotonic` at the last one's end

    @classmethod
    def poll(cls, context: Context) -> bool:
        return can_start(cls)

    def steps(self) -> Steps[None]:
        """Use `bpy.context`: the one that Blender passes lasts for one call."""
        raise NotImplementedError

    def execute(self: Operator, context: Context) -> set[str]:
        try:
            finish(self.steps())
        except FAILURES as error:
            return refuse(self, error)
        return {"FINISHED"}

    def invoke(self: Operator, context: Context, event: Event) -> set[str]:
        self._task = BackgroundOperator.running = Task(self.steps(), Status("Starting", 0.0))
        self._timer = context.window_manager.event_timer_add(TICK_SECONDS, window=context.window)
        context.window_manager.modal_handler_add(self)
        self._shown = ""
        self._show(context)
        return {"RUNNING_MODAL"}

    def modal(self: Operator, context: Context, event: Event) -> set[str]:
        result = {"CANCELLED"}
        try:
            result = self._advance(context, event)
        except FAILURES as error:
            refuse(self, error)
        finally:
            if result & {"CANCELLED", "FINISHED"}:
                self.cancel(context)
        return result

    def cancel(self: Operator, context: Context) -> None:
        """Blender also calls this when it opens another file or quits."""
        if BackgroundOperator.running is self._task:
            stop_running()
        context.window_manager.event_timer_remove(self._timer)
        if context.workspace:
            context.workspace.status_text_set(None)
        redraw(context)

    def _advance(self: Operator, context: Context, event: Event) -> set[str]:
        task: Task = self._task
        # During playback, Esc is for that.
        escape = (
            event.type == "ESC"
            and event.value == "PRESS"
            and not (task.status.waiting and context.screen.is_animation_playing)
        )
        if BackgroundOperator.running is not task or escape:
            self.report({"INFO"}, f"{self.bl_label} cancelled")
            return {"CANCELLED"}
        if event.type == "TIMER":
            deadline = time.perf_counter() + SLICE_SECONDS
            for status in task.steps:
                task.status = status
                if status.waiting or time.perf_counter() > deadline:
                    break
            else:
                return {"FINISHED"}
            self._show(context)
        return {"PASS_THROUGH" if task.status.waiting else "RUNNING_MODAL"}

    def _show(self: Operator, context: Context) -> None:
        status = self._task.status
        text = f"{self.bl_label}: {status.stage}, {status.fraction:.0%}. Esc cancels."
        if text != self._shown:
            self._shown = text
            context.workspace.status_text_set(text)
            redraw(context)


class Cancel(Operator):
    """Stop the work. The scene and any earlier bake stay as they are"""

    bl_idname = "rlmuscle.cancel"
    bl_label = "Cancel"

    def execute(self, context: Context) -> set[str]:
        stop_running()
        return {"FINISHED"}


def redraw(context: Context) -> None:
    """Wherever progress shows: the sidebars and the preferences."""
    for area in (area for window in context.window_manager.windows for area in window.screen.areas):
        for region in area.regions:
            if (area.type, region.type) in (("VIEW_3D", "UI"), ("PREFERENCES", "WINDOW")):
                region.tag_redraw()


CLASSES = (Cancel,)
