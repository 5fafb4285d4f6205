"""Draws the state of the engine, in the sidebar while there is none, and in the preferences."""

import textwrap

import bpy
from bpy.types import AddonPreferences, UILayout

from rlmuscle.cache import size_text

from .installer import expected_size
from .preferences import chosen_path, existing_python, installation
from .setup_operators import CancelSetUp, CheckEngine, RemoveEngine, SetUpEngine, chosen_cuda, session

_STATES = {  # what the user reads, and the button
    "absent": ("First, set up the engine.", "Set Up Engine"),
    "interrupted": ("The set-up did not finish.", "Resume Set-Up"),
    "outdated": ("The add-on or Blender has changed.", "Update Engine"),
    "damaged": ("The engine is damaged.", "Repair Engine"),
    "ready": ("The engine is ready.", "Set Up Again"),
}
_ICONS = {"ok": "CHECKMARK", "absent": "INFO", "broken": "ERROR"}


def draw_setup(layout: UILayout) -> bool:
    """Offer the set-up if there is no engine to simulate with, and say whether that is so."""
    python = existing_python()
    if not session.task and (python.is_file() if python else installation().state() == "ready"):
        return False
    _draw_state(layout)
    if not session.task:
        layout.operator("preferences.addon_show", text="Options", icon="PREFERENCES").module = __package__
    return True


def draw_preferences(layout: UILayout, preferences: AddonPreferences) -> None:
    _draw_state(layout)
    for finding in session.findings:
        draw_text(layout, f"{finding.name}: {finding.detail}. {finding.remedy}", _ICONS[finding.verdict])
    own = existing_python() is None
    row = layout.row()
    row.operator(CheckEngine.bl_idname, icon="VIEWZOOM")
    if own and installation().state() != "absent":
        row.operator(RemoveEngine.bl_idname, icon="TRASH")
    settings = layout.column()
    settings.use_property_split, settings.enabled = True, not session.task
    column = settings.column()
    column.active = own
    column.prop(preferences, "engine_folder", placeholder=str(installation().home))
    column.prop(preferences, "wheel_folder", placeholder="None: download")
    column.prop(preferences, "use_cuda")
    settings.prop(preferences, "engine_python", placeholder="None: use the engine that is set up here")


def draw_text(layout: UILayout, text: str, icon: str = "NONE") -> None:
    """A label that wraps."""
    letters = bpy.context.region.width / (6.6 * bpy.context.preferences.system.ui_scale) - 10
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(int(letters), 16)):
        column.label(text=line, icon=icon, translate=False)
        icon = "NONE" if icon == "NONE" else "BLANK1"


def _draw_state(layout: UILayout) -> None:
    if task := session.task:
        layout.progress(factor=task.status.fraction, text=task.status.stage)
        layout.operator(CancelSetUp.bl_idname, icon="X")
    elif python := existing_python():
        if python.is_file():
            draw_text(layout, f"The engine's Python is {python}.")
        else:
            draw_text(layout, f"There is no program {python}. Correct or clear Engine Python.", "ERROR")
    else:
        _draw_offer(layout)


def _draw_offer(layout: UILayout) -> None:
    state, wheels, cuda = installation().state(), chosen_path("wheel_folder"), bool(chosen_cuda())
    said, button = _STATES[state]
    draw_text(layout, session.failure or said, "ERROR" if session.failure else "NONE")
    offline = not (bpy.app.online_access or wheels)
    row = layout.row()
    row.scale_y, row.enabled = 1.0 if state == "ready" else 1.6, not (offline and state == "absent")
    row.operator(SetUpEngine.bl_idname, text=button, icon="IMPORT")
    if state == "ready":
        return
    if state != "outdated":
        size = expected_size(cuda)
        source = "From the Wheel Folder" if wheels else f"About {size_text(size.download)} to download"
        device = "the NVIDIA card" if cuda else "the CPU"
        draw_text(layout, f"{source}, and {size_text(size.disk)} on disk. It will run on {device}.")
    if offline and bpy.app.online_access_override:
        draw_text(layout, "Blender was started offline. Choose a Wheel Folder, or restart it.", "INFO")
    elif offline:
        layout.prop(bpy.context.preferences.system, "use_online_access")
