"""What the panel says of a bake and its caches. Finding that is too slow for every redraw, so it is kept."""

import time
from dataclasses import dataclass

import bpy
from bpy.app.handlers import persistent
from bpy.types import Object, UILayout

from rlmuscle.cache import Cache

from . import cache_files, staleness
from .background import BackgroundOperator, redraw
from .bakes import bakes_of, playing_bakes
from .operators import ClearBake

QUIET_SECONDS = 0.5  # after the last change, so that a drag is not slowed


@dataclass(frozen=True)
class BakeStatus:
    changes: list[str]  # since the bake: see `staleness.changes`
    damaged: bool
    stage_bytes: int  # in the engine's cache
    used_bytes: int  # in the files that the .blend plays
    unused_bytes: int  # in those of its earlier bakes


_known: dict[int, tuple[float, BakeStatus]] = {}  # by `session_uid`, with the time
_changed = [0.0]


def status(armature: Object) -> BakeStatus:
    found, known = _known.get(armature.session_uid, (0.0, None))
    now = time.monotonic()
    if known is None or found < BackgroundOperator.ended or found < _changed[0] < now - QUIET_SECONDS:
        bakes = playing_bakes(armature)
        changes = [what for bake in bakes for what in staleness.changes(bake)]
        sizes = map(cache_files.size, cache_files.folders(armature))
        known = BakeStatus(changes, any(map(staleness.is_damaged, bakes)), Cache().size(), *sizes)
        _known[armature.session_uid] = now, known
    elif found < _changed[0] and not bpy.app.timers.is_registered(_redraw):
        bpy.app.timers.register(_redraw, first_interval=QUIET_SECONDS)
    return known


def draw_status(layout: UILayout, armature: Object) -> None:
    """For the main panel: what is wrong with the playing bake, if anything, and Clear Bake."""
    bakes, playing = bakes_of(armature), playing_bakes(armature)
    if bakes and not playing:
        layout.label(text="This action has no bake", icon="INFO")
    if not playing:
        return
    known, column = status(armature), layout.column(align=True)
    if known.damaged:
        column.label(text="A cache file is missing or damaged", icon="ERROR")
    for what in known.changes:
        column.label(text=f"Stale: the {what} changed", icon="ERROR")
    if known.damaged or known.changes:
        column.label(text="Simulate again to mend it", icon="BLANK1")
    layout.operator(ClearBake.bl_idname, icon="TRASH").number = playing[0].number


@persistent
def forget(*_: object) -> None:
    _known.clear()


@persistent
def _note_change(*_: object) -> None:
    _changed[0] = time.monotonic()


def _redraw() -> None:
    redraw(bpy.context)


_HANDLERS = {"depsgraph_update_post": _note_change, "undo_post": _note_change, "redo_post": _note_change}
_HANDLERS |= {"load_post": forget, "save_post": forget}


def register() -> None:
    for name, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, name).append(handler)


def unregister() -> None:
    for name, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, name).remove(handler)


CLASSES = ()
