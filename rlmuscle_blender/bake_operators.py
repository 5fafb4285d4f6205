"""Export, and the buttons that clear caches."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Object, Operator

from rlmuscle.cache import Cache

from . import bake_status, cache_files
from .background import BackgroundOperator
from .exporting import SUFFIXES, export
from .operators import CharacterOperator, chosen_armature
from .steps import Steps


class Export(BackgroundOperator, Operator):
    """Write the character with its animation and its bake, and check the file by importing it again"""

    bl_idname = "rlmuscle.export"
    bl_label = "Export"
    bl_options: set[str] = set()
    __annotations__ = {
        "filepath": StringProperty(name="File", description="A .glb or .fbx file", subtype="FILE_PATH"),
        "anatomy": BoolProperty(name="Muscles and Bones", description="Also export the muscles and bones"),
    }

    def steps(self) -> Steps[None]:
        path = Path(bpy.path.abspath(self.filepath))
        exported = yield from export(chosen_armature(), path, self.anatomy)
        self.report({"INFO"}, f"Wrote {path}. Imported again, it is within {1000 * exported.error:.2f} mm")
        for warning in exported.warnings:
            self.report({"WARNING"}, warning)


class ChooseExport(Operator):
    """Write the character with its animation and its bake, and check the file by importing it again"""

    bl_idname = "rlmuscle.choose_export"
    bl_label = "Export"
    bl_options = {"INTERNAL"}
    __annotations__ = {
        **Export.__annotations__,
        "suffix": EnumProperty(
            name="Format", items=[(suffix, name, "") for suffix, name in SUFFIXES.items()]
        ),
        "filter_glob": StringProperty(default="*.glb;*.fbx", options={"HIDDEN"}),
        "check_existing": BoolProperty(default=True, options={"HIDDEN"}),
    }

    def check(self: Operator, context: Context) -> bool:
        """Keep the name's ending that of the format."""
        stem = self.filepath[:-4] if self.filepath.lower().endswith(tuple(SUFFIXES)) else self.filepath
        changed, self.filepath = self.filepath != stem + self.suffix, stem + self.suffix
        return changed

    def invoke(self: Operator, context: Context, event: Event) -> set[str]:
        self.filepath = self.filepath or bpy.data.filepath.removesuffix(".blend") or "untitled"
        self.check(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> set[str]:
        self.check(context)
        bpy.ops.rlmuscle.export("INVOKE_DEFAULT", filepath=self.filepath, anatomy=self.anatomy)
        return {"FINISHED"}


class ClearCache(Operator):
    """Delete the stages that the engine keeps to resume and repeat simulations. No bake needs them"""

    bl_idname = "rlmuscle.clear_cache"
    bl_label = "Clear Engine Cache"

    def execute(self, context: Context) -> set[str]:
        Cache().clear()
        bake_status.forget()
        return {"FINISHED"}


class DeleteUnusedFiles(CharacterOperator, Operator):
    """Delete the cache files of this .blend's earlier bakes. Undo, and older saves, then lose those bakes"""

    bl_idname = "rlmuscle.delete_unused_files"
    bl_label = "Delete Unused Cache Files"
    bl_options: set[str] = set()

    def invoke(self, context: Context, event: Event) -> set[str]:
        message = "Undo, and older saves of this file, will no longer find them."
        return context.window_manager.invoke_confirm(self, event, message=message, confirm_text="Delete")

    def run(self, armature: Object) -> None:
        cache_files.delete_unused(armature)
        bake_status.forget()


CLASSES = (Export, ChooseExport, ClearCache, DeleteUnusedFiles)
