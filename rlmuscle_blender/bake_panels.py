"""The panel's parts for bakes, exports and caches."""

from typing import cast

from bpy.types import Context, Object, Panel, UILayout

from rlmuscle.cache import size_text
from rlmuscle.wire import ON_DISK

from .bake_operators import ChooseExport, ClearCache, DeleteUnusedFiles
from .bake_status import status
from .bakes import bakes_of
from .baking import has_bake
from .exporting import SUFFIXES
from .operators import ClearBake, active_armature
from .panel import Subpanel


class BakePanel(Subpanel, Panel):
    bl_idname = "RLMUSCLE_PT_bake"
    bl_order = 10
    bl_label = "Bake and Export"

    def draw(self, context: Context) -> None:
        layout, armature = self.layout, cast(Object, active_armature(context))
        layout.prop(armature.rlmuscle, "bake_to", text="")
        if armature.rlmuscle.bake_to in ON_DISK:
            layout.prop(armature.rlmuscle, "cache_folder", text="")
        _draw_bakes(layout.column(align=True), armature)
        row = layout.row(align=True)
        row.enabled = has_bake(armature)
        for suffix, name in SUFFIXES.items():
            row.operator(ChooseExport.bl_idname, text=name, icon="EXPORT").suffix = suffix
        known = status(armature)
        _draw_size(layout, "Engine cache", known.stage_bytes, ClearCache.bl_idname)
        if known.used_bytes:
            layout.label(text=f"Cache files: {size_text(known.used_bytes)}")
        if known.unused_bytes:
            _draw_size(layout, "Unused files", known.unused_bytes, DeleteUnusedFiles.bl_idname)


def _draw_bakes(layout: UILayout, armature: Object) -> None:
    for bake in bakes_of(armature):
        row, action = layout.box().row(), bake.action()
        icon = "ACTION" if bake.is_shelved() else "PLAY"
        row.label(text=action.name if action else armature.name, icon=icon, translate=False)
        row.operator(ClearBake.bl_idname, text="", icon="X", emboss=False).number = bake.number


def _draw_size(layout: UILayout, name: str, size: int, clear: str) -> None:
    row = layout.row()
    row.label(text=f"{name}: {size_text(size)}")
    row.operator(clear, text="", icon="TRASH")


CLASSES = (BakePanel,)
