"""`Object.rlmuscle.muscles`: a row of settings for each muscle, group and region, on both sides or on one.

F-curves find a row by its place, so rows are only ever added at the end.
"""

from collections.abc import Iterable
from dataclasses import fields
from functools import lru_cache
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Object, PropertyGroup

from rlmuscle.direction import Edit
from rlmuscle.errors import InputError
from rlmuscle.groups import ALL, GROUPS, OWN, atlas_regions, chosen, members, split_side
from rlmuscle.settings import MuscleSettings

from . import temporary
from .curves import played_curves
from .declared import declared
from .own_muscles import own_muscles
from .sampling import posing_only
from .steps import Status, Steps

REGIONS = (*dict.fromkeys(atlas_regions().values()), OWN)
KEYED = tuple(setting.name for setting in fields(MuscleSettings) if setting.metadata.get("keyed"))
DEFAULTS = vars(MuscleSettings())


class MuscleRow(PropertyGroup):
    """Its name picks the muscles, as `rlmuscle.groups.chosen` reads it."""

    __annotations__ = {setting.name: declared(setting) for setting in fields(MuscleSettings)}


class Reach(NamedTuple):
    """What a row stands for."""

    muscles: tuple[str, ...]
    region: str  # of the first; none for all muscles
    depth: int  # 0 for a region, 1 for a group and 2 for a muscle


class Pool(NamedTuple):
    """The muscles that a row can pick from."""

    own: tuple[str, ...]
    atlas: bool

    @classmethod
    def of(cls, armature: Object, *, atlas: bool = True) -> "Pool":
        return cls(tuple(obj.name for obj in own_muscles(armature)), atlas)

    @classmethod
    def listed(cls, armature: Object) -> "Pool":
        """Without the atlas for a creature, whose list lacks it."""
        return cls.of(armature, atlas=REGIONS[0] in armature.rlmuscle.muscles)

    def regions(self) -> dict[str, str]:
        return {**(atlas_regions() if self.atlas else {}), **dict.fromkeys(self.own, OWN)}


@lru_cache(maxsize=4096)
def reach(name: str, pool: Pool) -> Reach | None:
    """None for a name that picks nothing, as after an own muscle is renamed or deleted."""
    regions, base = pool.regions(), split_side(name)[0]
    try:
        muscles = tuple(np.array(list(regions))[chosen(name, regions)].tolist())
    except InputError:
        return None
    single = all(split_side(muscle)[0] == base for muscle in muscles)
    return Reach(
        muscles, "" if base == ALL else regions[muscles[0]], 0 if base in (ALL, *REGIONS) else 1 + single
    )


def row_for(armature: Object, name: str) -> PropertyGroup:
    """The row of this name, added if need be. A name that picks nothing is refused."""
    chosen(name, Pool.of(armature).regions())
    _add_rows(armature, [name])
    return armature.rlmuscle.muscles[name]


def list_muscles(armature: Object, *, atlas: bool) -> None:
    """Add the rows that are missing: those of the own muscles, and if asked those of the atlas."""
    regions = Pool.of(armature, atlas=atlas).regions()
    wide = [ALL, *(dict.fromkeys(regions.values()) if atlas else ()), *(GROUPS if atlas else ())]
    sided = [name + side for name in wide for side in ("", ".L", ".R") if members(name + side, regions).any()]
    _add_rows(armature, [*sided, *(name for muscle in regions for name in (split_side(muscle)[0], muscle))])


def _add_rows(armature: Object, names: Iterable[str]) -> None:
    rows = armature.rlmuscle.muscles
    listed = set(rows.keys())
    for name in dict.fromkeys(names):
        if name not in listed:
            rows.add().name = name


def _row_path(index: int) -> str:
    return f"rlmuscle.muscles[{index}]"


def edited_rows(armature: Object) -> dict[int, bool]:
    """The places of the rows that change anything, and whether each has keys or drivers."""
    rows, keyed = armature.rlmuscle.muscles, set()
    for curves in played_curves(armature):
        keyed |= {curve.data_path.rpartition(".")[0] for curve in curves}
    changed = np.zeros(len(rows), bool)
    for name, default in DEFAULTS.items():
        values = np.empty(len(rows), bool if isinstance(default, bool) else np.float32)
        rows.foreach_get(name, values)
        changed |= values != default
    places = ((index, _row_path(index) in keyed) for index in range(len(rows)))
    return {index: has_keys for index, has_keys in places if has_keys or changed[index]}


def reset_row(armature: Object, index: int) -> None:
    """Put a row back to its defaults, without the keys and drivers that now play on it."""
    for curves in played_curves(armature):
        for curve in [curve for curve in curves if curve.data_path.startswith(f"{_row_path(index)}.")]:
            curves.remove(curve)
    for name, default in DEFAULTS.items():
        setattr(armature.rlmuscle.muscles[index], name, default)


def edit_steps(armature: Object, frames: range) -> Steps[tuple[Edit, ...]]:
    """The rows that change anything, on each frame. The widest come first, and so yield to others."""
    rows, pool = armature.rlmuscle.muscles, Pool.of(armature)
    edited = edited_rows(armature)
    widths = {index: len(found.muscles) for index in edited if (found := reach(rows[index].name, pool))}
    order = sorted(widths, key=lambda index: -widths[index])
    values = {index: [[getattr(rows[index], name) for name in KEYED]] for index in order if not edited[index]}
    if keyed := [index for index in order if edited[index]]:
        scene = bpy.context.scene
        with temporary.at_frame(scene, frames[0]), posing_only(armature):
            for done, frame in enumerate(frames):
                scene.frame_set(frame)
                for index in keyed:
                    values.setdefault(index, []).append([getattr(rows[index], name) for name in KEYED])
                yield Status("Reading the muscles' keys", done / len(frames))
    return tuple(
        Edit(
            rows[index].name,
            size=rows[index].size,
            **dict(zip(KEYED, np.array(values[index], float).T, strict=True)),
        )
        for index in order
    )
