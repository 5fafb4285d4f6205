"""Puts a finished simulation into the file, and takes it out again."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import bpy
from bpy.types import ID, Mesh, Modifier, NlaTrack, Object

from rlmuscle import wire
from rlmuscle.arrays import FloatArray
from rlmuscle.errors import InputError

from . import PREFIX, copies, temporary
from .anatomy_objects import add_anatomy, key_activations
from .bakes import (
    ACTION_PROPERTY,
    FRAMES_PROPERTY,
    INPUTS_PROPERTY,
    NUMBER_PROPERTY,
    Bake,
    Part,
    baked_parts,
    bakes_of,
    follow_action,
    playing_bakes,
)
from .blend_nodes import add_blend
from .cache_files import Stored
from .curves import leading_action
from .meshes import FORMAT, FORMAT_PROPERTY, bound_meshes
from .recording import Recording, play_stored, record
from .sampling import Sample
from .shape_keys import KeyWriter, remove_keys
from .steps import Status, Steps, finish
from .view import current_view, show_view

# Each kind is orphaned by the removal of a bake's objects and of the kinds before it.
_OWNED = ("node_groups", "objects", "meshes", "armatures", "materials", "actions", "cache_files")


@dataclass(frozen=True)
class Simulated:
    sample: Sample
    frames: range
    outcome: wire.Outcome
    windows: Iterable[wire.Window]  # read once
    action: int | None  # the `session_uid` of the one that played: an undo invalidates the action itself
    keeps_curves: bool = False  # whether the earlier bake's activation curves are the animator's


def has_bake(armature: Object) -> bool:
    """Whether one plays."""
    return bool(playing_bakes(armature))


def bake_shown(armature: Object) -> bool:
    return all(bake.is_shown() for bake in playing_bakes(armature))


def show_bake(armature: Object, shown: bool) -> None:
    """Show the skin with the playing bake, or as the armature alone poses it."""
    for bake in playing_bakes(armature):
        bake.show(shown)


def check_format(armature: Object) -> None:
    if any(obj[FORMAT_PROPERTY] > FORMAT for bake in bakes_of(armature) for obj in bake.objects()):
        raise InputError(f"'{armature.name}' was baked by a newer RLMuscle. Update the add-on.")


def write_bake(
    armature: Object, sample: Sample, frames: range, outcome: wire.Outcome, windows: Iterable[wire.Window]
) -> None:
    """`bake_steps` at once, for the scene as it is now."""
    finish(bake_steps(armature, Simulated(sample, frames, outcome, windows, action_uid(armature))))


def action_uid(armature: Object) -> int | None:
    action = leading_action(armature)
    return action and action.session_uid


def bake_steps(armature: Object, result: Simulated, stored: Stored | None = None) -> Steps[Bake]:
    """Replace the action's earlier bake, which stays until the new one is whole.

    The new one plays the result's windows, or the files in which they are `stored`.
    """
    check_format(armature)
    action = next((action for action in bpy.data.actions if action.session_uid == result.action), None)
    bakes = bakes_of(armature)
    earlier = [bake for bake in bakes if not bake.record() or bake.action() == action]
    bake = next(Bake(armature, n) for n in count(1) if Bake(armature, n) not in set(bakes) - set(earlier))
    with copies.bakeable(armature, result.sample) as skins:
        existing, (objects, parts) = _blocks(), _contents(earlier)
        with _undone_on_failure(armature):
            anatomy = yield from add_anatomy(armature, result.sample, result.outcome)
            kept = [obj for obj in objects if result.keeps_curves]
            yield from key_activations(anatomy["muscles"], result.outcome, result.frames, kept)
            if stored:
                play_stored([*skins, *anatomy.values()], stored, result.frames, bake.prefix)
            else:
                yield from _write_windows(result, skins, anatomy, bake.prefix)

    view = current_view(armature)
    show_view(armature, "SKIN")
    added = [block for block in _blocks() - existing if block.users]
    _remove(objects, parts)
    for obj in [block for block in added if isinstance(block, Object) and FORMAT_PROPERTY in block]:
        obj[NUMBER_PROPERTY] = bake.number
    for other in set(playing_bakes(armature)) - {bake}:
        other.shelve(True)
    _take_names(added, bake)
    anatomy["muscles"][INPUTS_PROPERTY], anatomy["muscles"][ACTION_PROPERTY] = {}, action
    anatomy["muscles"][FRAMES_PROPERTY] = result.frames.start, result.frames.stop
    follow_action(armature)
    show_view(armature, view)
    return bake


def record_steps(armature: Object, result: Simulated, folder: Path) -> Steps[Recording]:
    """Play the result through once, into files. The scene is left as it was."""

    class Recorded(Exception):  # takes back all that was added
        pass

    shown = [bake for bake in playing_bakes(armature) if bake.is_shown()]
    try:
        for bake in shown:
            bake.show(False)
        with (
            suppress(Recorded),
            copies.bakeable(armature, result.sample) as skins,
            _undone_on_failure(armature),
        ):
            anatomy = yield from add_anatomy(armature, result.sample, result.outcome)
            meshes = dict(zip([*skins, *anatomy.values()], _spaces(result, len(anatomy)), strict=True))
            recording = yield from record(meshes, result.sample.space, result.frames, result.windows, folder)
            raise Recorded
    finally:
        for bake in shown:
            bake.show(True)
    return recording


def clear_bake(armature: Object, number: int | None = None) -> None:
    """Remove all that bakes added to this character, or only one of them. Cache files stay, for undo."""
    check_format(armature)
    bakes = [bake for bake in bakes_of(armature) if number in (None, bake.number)]
    with temporary.out_of_edit_mode():
        if number is None or not all(bake.is_shelved() for bake in bakes):
            show_view(armature, "SKIN")
        actions = {bake.action() for bake in bakes}
        _remove(*_contents(bakes))
        copies.restore(armature)
    for action in actions:
        if action and not action.users:  # the bake alone kept it in the file
            action.use_fake_user = True


def _spaces(result: Simulated, anatomy: int) -> list[FloatArray]:
    """From each mesh to the engine's space: the skins, then the anatomy's."""
    return [*(part.from_mesh for part in result.sample.parts), *[result.sample.space.from_armature] * anatomy]


def _write_windows(
    result: Simulated, skins: list[Object], anatomy: dict[str, Object], prefix: str
) -> Steps[None]:
    meshes = [*skins, *anatomy.values()]
    spaces = _spaces(result, len(anatomy))
    writers = [
        KeyWriter(obj, space, prefix if obj in skins else PREFIX)
        for obj, space in zip(meshes, spaces, strict=True)
    ]
    for window in result.windows:
        first, status = (
            result.frames[window.first],
            Status("Writing the bake", window.first / len(result.frames)),
        )
        for obj, space, writer, stored in zip(meshes, spaces, writers, window.corrections(), strict=False):
            yield status
            if isinstance(stored, wire.Tiers):
                add_blend(obj, first, stored, space)
            elif stored:
                yield from (status for _ in writer.add(first, stored))
    for writer in writers:
        writer.finish()
    yield Status("Writing the bake", 1.0)


@contextmanager
def _undone_on_failure(armature: Object) -> Iterator[None]:
    existing, parts = _blocks(), {obj: baked_parts(obj) for obj in bound_meshes(armature)}
    try:
        yield
    except BaseException:
        _remove_parts({obj: baked_parts(obj) - before for obj, before in parts.items()})
        bpy.data.batch_remove(_blocks() - existing)
        raise


def _blocks() -> set[ID]:
    return {block for kind in ("collections", *_OWNED) for block in getattr(bpy.data, kind)}


def _contents(bakes: list[Bake]) -> tuple[list[Object], dict[Object, set[Part]]]:
    parts: dict[Object, set[Part]] = {}
    for obj, added in (item for bake in bakes for item in bake.parts().items()):
        parts.setdefault(obj, set()).update(added)
    return [obj for bake in bakes for obj in bake.objects()], parts


def _take_names(added: list[ID], bake: Bake) -> None:
    """Drop the suffix that Blender gives a name that is taken."""
    parts = [part for parts in bake.parts().values() for part in parts]
    parts += [part for obj in bake.objects() if obj.type == "MESH" for part in baked_parts(obj)]
    strips = [strip for part in parts if isinstance(part, NlaTrack) for strip in part.strips]
    keys = [block.shape_keys for block in added if isinstance(block, Mesh) and block.shape_keys]
    for named in sorted((*added, *keys, *parts, *strips), key=lambda named: named.name):
        plain = re.sub(r"\.\d{3}(?=_|$)", "", named.name)
        if plain != named.name:
            named.name = plain


def _remove_parts(parts: dict[Object, set[Part]]) -> None:
    for obj, added in parts.items():
        modifiers = [part for part in added if isinstance(part, Modifier)]
        remove_keys(obj, added)
        for modifier in modifiers:
            modifier.driver_remove("show_viewport")
            modifier.driver_remove("show_render")
            obj.modifiers.remove(modifier)
        animation = obj.animation_data
        if modifiers and animation and not (animation.action or animation.nla_tracks or animation.drivers):
            obj.animation_data_clear()


def _remove(objects: list[Object], parts: dict[Object, set[Part]]) -> None:
    _remove_parts(parts)
    data = bpy.data
    collections = {collection for obj in objects for collection in obj.users_collection}
    data.batch_remove(objects)
    data.batch_remove([c for c in collections if c.name.startswith(PREFIX) and not (c.objects or c.children)])
    while orphans := [
        b for kind in _OWNED for b in getattr(data, kind) if b.name.startswith(PREFIX) and not b.users
    ]:
        data.batch_remove(orphans)
