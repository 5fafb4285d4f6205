"""Changes to the user's scene that last only as long as a `with` block."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import bpy
import numpy as np
from bpy.types import ID, Object, Scene

_RESTING = {
    "location": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "rotation_euler": (0, 0, 0),
    "rotation_axis_angle": (0, 0, 1, 0),
    "scale": (1, 1, 1),
}


@contextmanager
def setting(owners: Iterable[object], name: str, value: object) -> Iterator[None]:
    """Give a property of each owner another value."""
    with ExitStack() as stack:
        for owner in owners:
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


@contextmanager
def at_frame(scene: Scene, frame: int) -> Iterator[None]:
    """Go to a frame, and come back to the user's."""
    current, subframe = scene.frame_current, scene.frame_subframe
    scene.frame_set(frame)
    try:
        yield
    finally:
        scene.frame_set(current, subframe=subframe)


@contextmanager
def disabled(objects: list[Object]) -> Iterator[None]:
    """Spare Blender the evaluation of some objects. That deselects them, so the selection is put back."""
    selected = [obj for obj in objects if obj.select_get()]
    try:
        with setting(objects, "hide_viewport", True):
            yield
    finally:
        bpy.context.view_layer.update()
        for obj in selected:
            obj.select_set(True)


@contextmanager
def out_of_edit_mode() -> Iterator[None]:
    """Leave Edit Mode, which keeps its changes from the data until then, and come back to it."""
    editing = bpy.context.mode.startswith("EDIT")
    if editing:
        bpy.ops.object.mode_set(mode="OBJECT")
    try:
        yield
    finally:
        if editing and bpy.ops.object.editmode_toggle.poll():
            bpy.ops.object.mode_set(mode="EDIT")


@contextmanager
def at_rest(armature: Object) -> Iterator[None]:
    """The rest pose, also for drivers, which read a bone's channels whatever the armature shows."""
    bones = armature.pose.bones
    with ExitStack() as stack:
        stack.callback(armature.update_tag, refresh={"DATA"})
        for channel, resting in _RESTING.items():
            posed = np.empty(len(bones) * len(resting), np.float32)
            bones.foreach_get(channel, posed)
            stack.callback(bones.foreach_set, channel, posed)
            bones.foreach_set(channel, np.tile(np.array(resting, np.float32), len(bones)))
        armature.update_tag(refresh={"DATA"})
        stack.enter_context(setting([armature.data], "pose_position", "REST"))
        yield


@contextmanager
def block(data: ID) -> Iterator[ID]:
    """Remove a new data-block afterwards."""
    try:
        yield data
    finally:
        with suppress(ReferenceError):  # it went with its file; `batch_remove` itself would crash on it
            bpy.data.batch_remove([data.original])


@contextmanager
def evaluated(*objects: Object) -> Iterator[None]:
    """Blender places and poses a hidden object only for a visible one that needs it. This adds one."""
    with block(bpy.data.meshes.new("Scratch")) as mesh, block(bpy.data.objects.new("Scratch", mesh)) as user:
        for obj in objects:
            need = user.modifiers.new("Need", "ARMATURE" if obj.type == "ARMATURE" else "HOOK")
            need.object = obj
            if obj.type == "ARMATURE":
                need.use_bone_envelopes = True  # else it needs only the bones of its vertex groups
        bpy.context.scene.collection.objects.link(user)
        yield


def local_copy(data: ID) -> ID:
    """A copy that owes nothing to a library."""
    return data.copy().make_local(clear_liboverride=True)


@contextmanager
def scratch_copy(obj: Object) -> Iterator[Object]:
    """A visible twin of an object, sharing its mesh, whose modifiers may be changed freely."""
    with block(local_copy(obj)) as twin:
        twin.animation_data_clear()  # rigs often drive the visibility of objects and modifiers
        twin.hide_viewport = False
        bpy.context.scene.collection.objects.link(twin)
        yield twin
