"""Changes to the user's scene that last only as long as a `with` block."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

import bpy
from bpy.types import Object, Scene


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
def scratch_copy(obj: Object) -> Iterator[Object]:
    """A visible twin of an object, sharing its mesh, whose modifiers may be changed freely."""
    twin = obj.copy()
    try:
        twin.animation_data_clear()  # rigs often drive the visibility of objects and modifiers
        twin.hide_viewport = False
        bpy.context.scene.collection.objects.link(twin)
        yield twin
    finally:
        bpy.data.objects.remove(twin)
