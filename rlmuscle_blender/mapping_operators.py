"""The buttons of the Rig Mapping panel."""

from pathlib import Path

from bpy.props import StringProperty
from bpy.types import Object, Operator
from bpy_extras.io_utils import ExportHelper, ImportHelper

from rlmuscle.errors import InputError
from rlmuscle.files import staged
from rlmuscle.rig.presets import read_preset, write_preset

from .operators import CharacterOperator
from .rig_mapping import sample_rig, set_corrections, show_mapping


def _json_filter() -> dict[str, object]:
    return {"filter_glob": StringProperty(default="*.json", options={"HIDDEN"})}


class FindBones(CharacterOperator, Operator):
    """Show which bone stands for each part of the body. Your corrections stay"""

    bl_idname = "rlmuscle.find_bones"
    bl_label = "Find Bones"

    def run(self, armature: Object) -> None:
        if not armature.rlmuscle.mapping:
            show_mapping(armature, {})  # where the search fails, the user fills these in
        show_mapping(armature, sample_rig(armature)[1].mapping)


class ResetMapping(CharacterOperator, Operator):
    """Drop all corrections, and leave the mapping to the search"""

    bl_idname = "rlmuscle.reset_mapping"
    bl_label = "Reset"

    def run(self, armature: Object) -> None:
        armature.rlmuscle.mapping.clear()


class SaveMapping(CharacterOperator, Operator, ExportHelper):
    """Save the mapping as a preset for other characters with this rig"""

    bl_idname = "rlmuscle.save_mapping"
    bl_label = "Save Preset"
    filename_ext = ".json"
    __annotations__ = _json_filter()

    def run(self, armature: Object) -> None:
        path = Path(self.filepath)
        with staged([path]) as drafts:
            write_preset(drafts[path], sample_rig(armature)[1].mapping)


class LoadMapping(CharacterOperator, Operator, ImportHelper):
    """Take the mapping from a preset"""

    bl_idname = "rlmuscle.load_mapping"
    bl_label = "Load Preset"
    __annotations__ = _json_filter()

    def run(self, armature: Object) -> None:
        load_preset(armature, Path(self.filepath))


def load_preset(armature: Object, path: Path) -> None:
    """A preset that does not fit is refused, and the stored mapping stays."""
    mapping = read_preset(path)
    for segment, bone in mapping.items():
        if bone and bone not in armature.data.bones.keys():  # noqa: SIM118 (a look-up would stop at a NUL)
            raise InputError(
                f"{path} gives the {segment} the bone {bone!r}, which '{armature.name}' lacks. "
                "Use a preset that was saved for this rig."
            )
    set_corrections(armature, mapping)


CLASSES = (FindBones, ResetMapping, SaveMapping, LoadMapping)
