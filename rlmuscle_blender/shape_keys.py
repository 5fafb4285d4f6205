"""Writes corrections as animated shape keys beside the user's, and takes them away again."""

from collections.abc import Collection, Iterator

import numpy as np
from bpy.types import NlaTrack, Object, ShapeKey, bpy_prop_collection

from rlmuscle.arrays import FloatArray
from rlmuscle.wire import Basis

from . import PREFIX
from .curves import new_action, push_to_track, set_points, turning_points
from .meshes import baked_keys
from .space import read_vectors

_BASIS = f"{PREFIX}Basis"


class KeyWriter:
    """Adds one mesh's keys a window at a time. They play once it is finished."""

    def __init__(self, obj: Object, from_mesh: FloatArray, prefix: str = PREFIX) -> None:
        self._obj, self._prefix, self._windows = obj, prefix, 0
        self._to_mesh = np.linalg.pinv(from_mesh[:3, :3]).T.astype(np.float32)
        self._curves: bpy_prop_collection | None = None

    def add(self, first: int, basis: Basis) -> Iterator[None]:
        """One key for each shape, yielding after each. Outside its window, a key is off."""
        frames = np.arange(first - 1, first + len(basis.weights) + 1)
        for index, (shape, weights) in enumerate(zip(basis.shapes, basis.weights.T, strict=True)):
            key = self.new_key(f"{self._prefix}{self._windows}_{index:03}")
            self.set_shape(key, shape)
            if self._curves is None:
                name = f"{self._prefix}{self._obj.name.removeprefix(PREFIX)}_Keys"
                self._action, self._curves = new_action(name, key.id_data)
            set_points(
                self._curves.new(key.path_from_id("value")), *turning_points(frames, np.pad(weights, 1))
            )
            yield
        self._windows += 1

    def finish(self) -> None:
        if self._curves is not None:
            push_to_track(self._obj.data.shape_keys, self._action)

    def new_key(self, name: str) -> ShapeKey:
        if self._obj.data.shape_keys is None:
            self._obj.shape_key_add(name=_BASIS, from_mix=False)
        key = self._obj.shape_key_add(name=name, from_mix=False)
        key.value = 0.0
        return key

    def set_shape(self, key: ShapeKey, correction: FloatArray) -> None:
        rest = read_vectors(key.relative_key.points, "co")
        key.points.foreach_set("co", (rest + correction @ self._to_mesh).ravel())


def remove_keys(obj: Object, parts: Collection[object]) -> None:
    """Remove our keys and tracks among these, and whatever existed only to hold them."""
    keys = obj.data.shape_keys
    tracks = [part for part in parts if isinstance(part, NlaTrack)]
    ours = [key for key in baked_keys(obj) if key in parts]
    if not (tracks or ours):
        return
    if keys.reference_key.name == _BASIS and len(ours) == len(keys.key_blocks) - 1:
        obj.shape_key_clear()
        return
    animation = keys.animation_data
    for track in tracks:
        animation.nla_tracks.remove(track)
    if tracks and not (animation.action or animation.nla_tracks or animation.drivers):
        keys.animation_data_clear()
    active = obj.active_shape_key
    active_name = active.name if active else ""
    for key in reversed(ours):
        obj.shape_key_remove(key)
    obj.active_shape_key_index = max(keys.key_blocks.find(active_name), 0)
    if keys.reference_key.name == _BASIS and not baked_keys(obj):  # the user has since built keys on it
        keys.reference_key.name = "Basis"
