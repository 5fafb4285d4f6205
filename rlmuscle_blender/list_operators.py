"""The buttons that add to and take from a character's lists."""

from bpy.props import IntProperty
from bpy.types import Object, Operator

from rlmuscle.errors import InputError

from .operators import CharacterOperator
from .surroundings import remove_load


class AddLoad(CharacterOperator, Operator):
    """Add a mass that the character carries, on a bone or as a prop"""

    bl_idname = "rlmuscle.add_load"
    bl_label = "Add Load"

    def run(self, armature: Object) -> None:
        armature.rlmuscle.loads.add()


class RemoveLoad(CharacterOperator, Operator):
    """Remove this load and its keys"""

    bl_idname = "rlmuscle.remove_load"
    bl_label = "Remove Load"
    __annotations__ = {"index": IntProperty(min=0, options={"HIDDEN"})}

    def run(self, armature: Object) -> None:
        if self.index >= len(armature.rlmuscle.loads):
            raise InputError(f"'{armature.name}' has no load {self.index}.")
        remove_load(armature, self.index)


class AddSupport(CharacterOperator, Operator):
    """Add an object that the body may rest on or hold on to, besides the floor"""

    bl_idname = "rlmuscle.add_support"
    bl_label = "Add Object"

    def run(self, armature: Object) -> None:
        armature.rlmuscle.supports.add()


class RemoveSupport(CharacterOperator, Operator):
    """Take this object off the list"""

    bl_idname = "rlmuscle.remove_support"
    bl_label = "Remove Object"
    __annotations__ = {"index": IntProperty(min=0, options={"HIDDEN"})}

    def run(self, armature: Object) -> None:
        armature.rlmuscle.supports.remove(self.index)


CLASSES = (AddLoad, RemoveLoad, AddSupport, RemoveSupport)
