"""Writes corrections as animated shape keys beside the user's, and takes them away again."""

from collections.abc import Callable, Iterable

import numpy as np
from bpy.types import NlaTrack, Object, ShapeKey

from rlmuscle.arrays import FloatArray
from rlmuscle.wire import Basis

from . import PREFIX
from .curves import new_action, push_to_track, set_points
from .meshes import baked_keys
from .space import read_vectors

_BASIS = f"{PREFIX}Basis"


def add_keys(obj: Object, windows: Iterable[tuple[int, Basis]], from_mesh: FloatArray) -> None:
    """One key for each shape of each (first frame, basis). Outside its window, a key is off."""
    moving = [(first, basis) for first, basis in windows if len(basis.shapes)]
    if not moving:
        return
    if obj.data.shape_keys is None:
        obj.shape_key_add(name=_BASIS, from_mix=False)
    keys = obj.data.shape_keys
    rest = read_vectors(keys.reference_key.points, "co")
    to_mesh = np.linalg.pinv(from_mesh[:3, :3]).T.astype(np.float32)
    action, curves = new_action(f"{PREFIX}{obj.name.removeprefix(PREFIX)}_Keys", keys)
    for window, (first, basis) in enumerate(moving):
        frames = np.arange(first - 1, first + len(basis.weights) + 1)
        for index, (shape, weights) in enumerate(zip(basis.shapes, basis.weights.T, strict=True)):
            key = obj.shape_key_add(name=f"{PREFIX}{window}_{index:03}", from_mix=False)
            key.value = 0.0
            key.points.foreach_set("co", (rest + shape @ to_mesh).ravel())
            set_points(curves.new(key.path_from_id("value")), frames, np.pad(weights, 1))
    push_to_track(keys, action)


def baked_parts(obj: Object) -> set[ShapeKey | NlaTrack]:
    """Our keys and tracks on a mesh."""
    return {*baked_keys(obj), *_baked_tracks(obj)}


def rename_keys(obj: Object, rename: Callable[[str], str]) -> None:
    tracks = _baked_tracks(obj)
    for part in (*baked_keys(obj), *tracks, *(strip for track in tracks for strip in track.strips)):
        if rename(part.name) != part.name:
            part.name = rename(part.name)


def _baked_tracks(obj: Object) -> list[NlaTrack]:
    animation = obj.data.shape_keys and obj.data.shape_keys.animation_data
    return [track for track in animation.nla_tracks if track.name.startswith(PREFIX)] if animation else []


def remove_keys(obj: Object, parts: set[ShapeKey | NlaTrack]) -> None:
    """Remove these of our keys and tracks, and whatever existed only to hold them."""
    keys = obj.data.shape_keys
    if keys is None:
        return
    if animation := keys.animation_data:
        tracks = [track for track in _baked_tracks(obj) if track in parts]
        for track in tracks:
            animation.nla_tracks.remove(track)
        if tracks and not (animation.action or animation.nla_tracks or animation.drivers):
            keys.animation_data_clear()
    ours = [key for key in baked_keys(obj) if key in parts]
    if keys.reference_key.name == _BASIS and len(ours) == len(keys.key_blocks) - 1:
        obj.shape_key_clear()
        return
    active = obj.active_shape_key
    active_name = active.name if active else ""
    for key in reversed(ours):
        obj.shape_key_remove(key)
    obj.active_shape_key_index = max(keys.key_blocks.find(active_name), 0)
    if keys.reference_key.name == _BASIS and not baked_keys(obj):  # the user has since built keys on it
        keys.reference_key.name = "Basis"
