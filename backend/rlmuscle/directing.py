"""Applies an animator's direction between the control and flesh stages."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.spatial import KDTree

from rlmuscle.anatomy import measure_height
from rlmuscle.anatomy.physique import DENSITY, thickened_muscle
from rlmuscle.anatomy.quality import jacobians, lattice_points
from rlmuscle.anatomy.unfolding import unfolded
from rlmuscle.arrays import BoolArray, FloatArray, IntArray
from rlmuscle.body import Body, Bones, Muscle
from rlmuscle.character import Animation, Character
from rlmuscle.control import Effort, given_activations
from rlmuscle.direction import Direction, Edit, OwnMuscle
from rlmuscle.errors import InputError
from rlmuscle.groups import OWN, atlas_regions, chosen
from rlmuscle.look import Look
from rlmuscle.own.attaching import attached, bone_course
from rlmuscle.own.bones import Frame, widened
from rlmuscle.own.bulk import measure_bulk
from rlmuscle.own.effort import own_activations
from rlmuscle.own.shaping import shape_muscle
from rlmuscle.results import Activations
from rlmuscle.rig import NotHumanoid, Rig, map_rig, sample_motion
from rlmuscle.rig.resizing import resized
from rlmuscle.rig.rotations import smoothstep
from rlmuscle.settings import QUALITY_TETS, MuscleSettings, Settings, check, in_panel
from rlmuscle.skeleton import SEGMENTS, Conditions, Figure, Motion

MAX_OWN_MUSCLES = 500
MUSCLE_SHARE = 0.3  # of a body's volume, for which a quality's tets are meant
LEAST_SHARE = 0.01  # of a quality's tets, for each muscle
FADE = 0.025  # of the body's height, over which the skin of a region fades into the rest
_SIZE = next(setting for setting in fields(MuscleSettings) if setting.name == "size")

Shaper = Callable[[OwnMuscle, FloatArray], Muscle]


@dataclass(frozen=True)
class Cast:
    """All that the flesh stage takes."""

    body: Body
    motion: Motion
    activations: Effort
    look: Look
    tets: int
    carriers: IntArray  # (segments,), the armature's bone for each


def find_rig(character: Character, mapping: Mapping[str, str] | None, direction: Direction) -> Rig:
    """The humanoid in the character; failing that, its own bones, if it has muscles to put on them."""
    _check_own(direction.muscles, ())
    try:
        rig = map_rig(character, mapping)
    except NotHumanoid as error:
        if not direction.muscles:
            raise InputError(
                f"The skeleton is not a humanoid: {error.cause}. Give it muscles, with Own Muscles "
                "> Add Muscle or Use Selected Meshes in the panel, or --add-muscle or --mesh-muscle on the "
                "command line. If it is a humanoid, name its bones under Rig Mapping."
            ) from None
        frame = Frame(character)
        return frame.creature(_attached_bones(frame, direction.muscles).ravel())
    _check_own(direction.muscles, atlas_regions())
    return rig


def is_humanoid(figure: Figure) -> bool:
    return figure.skeleton.names[: len(SEGMENTS)] == SEGMENTS


def standing_height(figure: Figure) -> float:
    """m; of a creature, from its lowest point at rest to its highest."""
    if is_humanoid(figure):
        return measure_height(figure)
    return float(np.ptp(figure.vertices[figure.weights.any(axis=1), 2]))


def atlas_sizes(direction: Direction) -> dict[str, float]:
    """For `fit_anatomy`, which makes room for larger muscles. It refuses a mistyped name before any work."""
    return {name: size for name, size in _sizes(direction).items() if name in atlas_regions()}


def bare_body(figure: Figure, settings: Settings) -> Body:
    """A body for which the atlas has no muscles or bones."""
    bones = Bones(np.empty((0, 3)), np.empty((0, 3), int), np.empty((0, len(figure.skeleton.names))))
    mass = settings.mass or DENSITY * float(measure_bulk(figure).volume.sum())
    body = Body(figure, (), bones, standing_height(figure), mass, settings.muscularity or 1.0)
    return replace(body, body_fat=settings.body_fat or body.body_fat)


def direct(
    character: Character,
    animation: Animation,
    rig: Rig,
    scale: float,
    body: Body,
    activations: Effort | None,
    conditions: Conditions,
    settings: Settings,
    direction: Direction,
    shape: Shaper = shape_muscle,
) -> Cast:
    """The body with its own muscles, their edits and its look, cut down to the region.

    `activations` are the policy's, for the body's muscles; none for a creature, or when curves replace them.
    """
    regions = {muscle.name: muscle.region for muscle in body.muscles}
    regions |= {muscle.name: OWN for muscle in direction.muscles}
    kept = chosen(settings.region.strip() or "all", regions)
    edits = [(chosen(edit.muscles, regions), _checked(edit, animation)) for edit in direction.edits]
    curves, warnings = (
        _from_curves(direction, regions, kept, animation) if settings.source == "curves" else (None, ())
    )

    count, motion = len(body.muscles), resized(rig.figure, sample_motion(rig, animation), scale)[1]
    parts = [activations] if activations else []
    if curves is not None and count:
        parts = [given_activations(body, motion, curves[:, :count])]
    if direction.muscles:
        frame = Frame(character)
        bones = _attached_bones(frame, direction.muscles)
        rig = frame.extended(rig, bones.ravel())
        figure, motion = resized(rig.figure, sample_motion(rig, animation), scale)
        body, own, sizes = _on_figure(body, figure), [], _sizes(direction)
        for muscle, (origin, insertion) in zip(
            direction.muscles, rig.bone_segments[bones].tolist(), strict=True
        ):
            shaped = shape(muscle, bone_course(rig.figure.skeleton, origin, insertion))
            if muscle.name in sizes:
                shaped = unfolded(thickened_muscle(shaped, sizes[muscle.name]))
            own.append(attached(shaped, figure.skeleton, origin, insertion, scale))
        parts.append(
            own_activations(body, own, motion, conditions, None if curves is None else curves[:, count:])
        )
        body = replace(body, muscles=(*body.muscles, *own))

    effort = _joined(parts, kept)
    if curves is None:  # curves hold the edits already
        effort = replace(effort, values=edited(effort.values, [(which[kept], edit) for which, edit in edits]))
    muscles = tuple(muscle for muscle, keep in zip(body.muscles, kept, strict=True) if keep)
    return Cast(
        replace(body, muscles=muscles),
        motion,
        replace(effort, warnings=(*effort.warnings, *warnings)),
        _look(settings, direction, body, kept),
        _tets(QUALITY_TETS[settings.quality], body, count, kept),
        rig.bones,
    )


def edited(values: FloatArray, edits: Sequence[tuple[BoolArray, Edit]]) -> FloatArray:
    """Activations (frames, muscles) after edits, each with the muscles that it is for."""
    values, live = values.copy(), np.ones_like(values)
    for which, edit in edits:
        raised = np.clip(_column(edit.gain) * values[:, which] + _column(edit.offset), 0, 1)
        values[:, which] = raised + _column(edit.override) * (_column(edit.level) - raised)
        live[:, which] *= 1 - _column(edit.mute)
    return np.clip(values * live, 0, 1)


def _column(values: FloatArray) -> FloatArray:
    return np.reshape(values, (-1, 1)).astype(float)


def _checked(edit: Edit, animation: Animation) -> Edit:
    for setting in fields(MuscleSettings):
        values = _column(getattr(edit, setting.name))
        if len(values) not in (1, len(animation.transforms)):
            raise InputError(
                f"The {setting.name} of {edit.muscles!r} has {len(values)} values. Give one, or one for each "
                f"of the {len(animation.transforms)} frames."
            )
        for extreme in (values.min(), values.max()):
            check(setting, extreme, edit.muscles)
    return edit


def _check_own(muscles: Sequence[OwnMuscle], others: Iterable[str]) -> None:
    if len(muscles) > MAX_OWN_MUSCLES:
        raise InputError(f"There are {len(muscles)} own muscles, and the limit is {MAX_OWN_MUSCLES}.")
    taken = set(others)
    for muscle in muscles:
        if muscle.name in taken:
            raise InputError(f"Two muscles are called {muscle.name!r}. Rename your own.")
        taken.add(muscle.name)


def _attached_bones(frame: Frame, muscles: Sequence[OwnMuscle]) -> IntArray:
    return np.array([[frame.bone(bone, one.name) for bone in (one.origin, one.insertion)] for one in muscles])


def _from_curves(
    direction: Direction, regions: Mapping[str, str], kept: BoolArray, animation: Animation
) -> tuple[FloatArray, tuple[str, ...]]:
    """Activations (frames, muscles), and a warning of muscles that have no curve."""
    curves, frames = direction.curves, len(animation.transforms)
    if curves is None or not regions.keys() & set(curves.names):
        raise InputError("There are no activation curves to re-solve. Simulate from the motion first.")
    if curves.values.shape != (frames, len(curves.names)) or not np.isfinite(curves.values).all():
        raise InputError(f"Each activation curve needs a number for each of the {frames} frames.")
    columns = dict(zip(curves.names, curves.values.clip(0, 1).T, strict=True))
    values = np.column_stack([columns.get(name, np.zeros(frames)) for name in regions]).astype(np.float32)
    missing = [name for name, keep in zip(regions, kept, strict=True) if keep and name not in columns]
    warning = (
        f"Muscles without a curve stay slack: {', '.join(missing[:4])}{' and more' * (len(missing) > 4)}."
    )
    return values, (warning,) if missing else ()


def _on_figure(body: Body, figure: Figure) -> Body:
    """The body on a skeleton that may have further segments."""
    segments = len(figure.skeleton.names)
    return replace(
        body,
        figure=figure,
        muscles=tuple(replace(muscle, weights=widened(muscle.weights, segments)) for muscle in body.muscles),
        bones=replace(body.bones, weights=widened(body.bones.weights, segments)),
    )


def _joined(parts: Sequence[Effort], kept: BoolArray) -> Effort:
    by_muscle = [
        part.name for part in fields(Activations) if isinstance(getattr(parts[0], part.name), np.ndarray)
    ]
    arrays = {
        name: np.concatenate([getattr(part, name) for part in parts], -1)[..., kept] for name in by_muscle
    }
    return replace(parts[0], **arrays, warnings=sum((part.warnings for part in parts), ()))


def _sizes(direction: Direction) -> dict[str, float]:
    """Of the muscles that are resized, the atlas's and the user's."""
    regions = {**atlas_regions(), **{muscle.name: OWN for muscle in direction.muscles}}
    sizes = np.ones(len(regions))
    for edit in direction.edits:
        check(_SIZE, edit.size, edit.muscles)
        sizes[chosen(edit.muscles, regions)] *= edit.size
    return {name: size for name, size in zip(regions, sizes.tolist(), strict=True) if size != 1}


def _tets(tets: int, body: Body, atlas_muscles: int, kept: BoolArray) -> int:
    """So many that cells are as large as they would be in a whole body."""
    if kept.all() and atlas_muscles == len(kept):
        return tets
    volumes = np.array(
        [np.linalg.det(jacobians(muscle.control, (7, 4, 3))).mean() for muscle in body.muscles]
    )
    whole = volumes[:atlas_muscles].sum() or MUSCLE_SHARE * measure_bulk(body.figure).volume.sum()
    return round(tets * max(volumes[kept].sum() / whole, min(LEAST_SHARE * kept.sum(), 0.25)))


def _look(settings: Settings, direction: Direction, body: Body, kept: BoolArray) -> Look:
    maps = {name: getattr(direction, name) for name in ("influence", "fat", "sliding")}
    vertices = body.figure.vertices
    for name, values in maps.items():
        if values is not None and not (values.shape == (len(vertices),) and (values >= 0).all()):
            raise InputError(
                f"The {name} map needs a number, 0 or more, for each of {len(vertices)} vertices."
            )
    if not kept.all():
        maps["influence"] = _over(body, kept) * (1.0 if maps["influence"] is None else maps["influence"])
    return Look(**{name: getattr(settings, name) for name in in_panel("look")}, **maps)


def _over(body: Body, kept: BoolArray) -> FloatArray:
    """(skin vertices,): 1 over the kept muscles, and 0 over others or on a limb that only passes near."""
    figure = body.figure
    points = np.array([lattice_points(muscle.control, (10, 4, 1)) for muscle in body.muscles])
    near, other = (KDTree(points[part].reshape(-1, 3)).query(figure.vertices)[0] for part in (kept, ~kept))
    carries = np.array([muscle.weights.max(axis=(0, 1, 2)) for muscle in body.muscles])[kept].max(0) > 0.1
    parents = np.maximum(figure.skeleton.parents, 0)
    related = carries | np.isin(np.arange(len(parents)), parents[carries])
    return smoothstep(near - other, FADE * body.height, 0.0) * smoothstep(figure.weights @ related, 0.2, 0.8)
