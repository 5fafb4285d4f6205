"""The buttons that set up, check and remove the engine.

A timer runs their work, so it goes on while the user presses Esc, closes the preferences or opens a file.
"""

from dataclasses import dataclass, field

import bpy
from bpy.types import Context, Event, Operator

from .background import FAILURES, BackgroundOperator, Task, redraw, refuse
from .doctor import Finding, check_all
from .nvidia import cuda_extra
from .preferences import chosen_path, existing_python, installation, stored
from .steps import Status, Steps, finish

_TICK_SECONDS = 0.2


@dataclass
class Session:
    """What the panels show of the running work, or of the last."""

    task: Task | None = None
    findings: list[Finding] = field(default_factory=list)
    failure: str = ""


session = Session()


def chosen_cuda() -> str | None:
    return cuda_extra() if getattr(stored(), "use_cuda", True) else None


def unregister() -> None:
    task, session.task = session.task, None
    if task:
        task.steps.close()


def _tick() -> float | None:
    task, session.task = session.task, None  # whatever is raised ends it
    try:
        if task and (status := next(task.steps, None)):
            task.status, session.task = status, task
    except FAILURES as error:
        session.failure = str(error)
    redraw(bpy.context)
    return _TICK_SECONDS if session.task else None


class _EngineOperator:
    """Subclasses give their work in `steps`. From a script, it runs at once."""

    @classmethod
    def poll(cls, context: Context) -> bool:
        return not (session.task or BackgroundOperator.running)

    def steps(self) -> Steps[list[Finding]]:
        raise NotImplementedError

    def execute(self: Operator, context: Context) -> set[str]:
        try:
            finish(_recorded(self.steps()))
        except FAILURES as error:
            return refuse(self, error)
        for finding in session.findings:
            self.report({"WARNING" if finding.verdict == "broken" else "INFO"}, " ".join(finding))
        return {"FINISHED"}

    def invoke(self, context: Context, event: Event) -> set[str]:
        session.task = Task(_recorded(self.steps()), Status("Starting", 0.0))
        if not bpy.app.timers.is_registered(_tick):
            bpy.app.timers.register(_tick, persistent=True)
        return {"FINISHED"}


def _recorded(steps: Steps[list[Finding]]) -> Steps[None]:
    session.findings, session.failure = [], ""
    session.findings = yield from steps


class SetUpEngine(_EngineOperator, Operator):
    """Install the simulation engine in a folder of its own. You can go on working meanwhile"""

    bl_idname = "rlmuscle.set_up_engine"
    bl_label = "Set Up Engine"

    def steps(self) -> Steps[list[Finding]]:
        wheels = chosen_path("wheel_folder")
        return installation().set_up(online=bpy.app.online_access, wheels=wheels, cuda=chosen_cuda())


class CheckEngine(_EngineOperator, Operator):
    """Start the engine, and say what is wrong and how to mend it"""

    bl_idname = "rlmuscle.check_engine"
    bl_label = "Check Engine"

    def steps(self) -> Steps[list[Finding]]:
        python = existing_python()
        return check_all(python) if python else installation().check()


class RemoveEngine(_EngineOperator, Operator):
    """Delete the engine that Set Up Engine installed. Bakes go on playing without it"""

    bl_idname = "rlmuscle.remove_engine"
    bl_label = "Remove Engine"

    def steps(self) -> Steps[list[Finding]]:
        return installation().remove()

    def invoke(self, context: Context, event: Event) -> set[str]:
        message = "To simulate again, you will have to set it up anew."
        return context.window_manager.invoke_confirm(self, event, message=message, confirm_text="Remove")


class CancelSetUp(Operator):
    """Stop. What has been downloaded is kept for the next try"""

    bl_idname = "rlmuscle.cancel_set_up"
    bl_label = "Cancel"

    def execute(self, context: Context) -> set[str]:
        unregister()
        return {"FINISHED"}


CLASSES = (SetUpEngine, CheckEngine, RemoveEngine, CancelSetUp)
