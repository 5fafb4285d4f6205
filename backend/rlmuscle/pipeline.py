"""The whole way from a rigged, animated character to moving flesh."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from rlmuscle import directing
from rlmuscle.anatomy import articulate, fit_anatomy
from rlmuscle.cache import Cache
from rlmuscle.character import Animation, Character, Scene
from rlmuscle.compute import open_device
from rlmuscle.control import find_activations
from rlmuscle.direction import Direction
from rlmuscle.flesh import Deformation
from rlmuscle.flesh.specimens import check_device
from rlmuscle.own.shaping import shape_muscle
from rlmuscle.rig import sample_motion
from rlmuscle.rig.fingers import finger_curl
from rlmuscle.rig.loads import carried
from rlmuscle.rig.resizing import resized, resized_item
from rlmuscle.rig.skinning import rig_skinning
from rlmuscle.settings import ESTIMATED, Settings
from rlmuscle.simulation import Result
from rlmuscle.skeleton import Conditions
from rlmuscle.stages import Progress, Stages


def simulate(
    character: Character,
    animation: Animation,
    settings: Settings | None = None,
    progress: Progress = lambda *_: None,
    mapping: Mapping[str, str] | None = None,
    scene: Scene | None = None,
    direction: Direction | None = None,
    *,
    cache: Cache | None = None,
    interior: bool = False,
) -> Result:
    """Fit the anatomy and find the activations. The flesh is solved as `Result.chunks` is read.

    With a `cache`, a stage whose inputs are as in an earlier run is not run again, and an interrupted flesh
    goes on where it stopped. With `interior`, the chunks also pose `Result.tet_mesh`.
    """
    settings, scene, direction = settings or Settings(), scene or Scene(), direction or Direction()
    stages = Stages(progress, cache)
    with stages.run("rig"):
        rig = directing.find_rig(character, mapping, direction)
        humanoid = directing.is_humanoid(rig.figure)
        scale = settings.height / directing.standing_height(rig.figure) if settings.height else 1.0
        figure, motion = resized(rig.figure, sample_motion(rig, animation), scale)
        device = open_device(settings.device, check_device)

    with stages.run("anatomy"):
        if humanoid:
            measures = {name: getattr(settings, name) for name in ESTIMATED if name != "height"}
            body = stages.cached(fit_anatomy)(figure, sizes=directing.atlas_sizes(direction), **measures)
        else:
            body = directing.bare_body(figure, settings)

    with stages.run("control"):
        conditions = Conditions(
            carried(scene, character.armature, rig, animation, scale=scale, body_mass=body.mass),
            settings.support,
            tuple(resized_item(item, scale) for item in scene.supports),
            finger_curl(rig, animation) if humanoid else None,
        )
        found = None
        if humanoid and settings.source != "curves":
            find = stages.cached(find_activations, progress=partial(progress, "control"))
            found = find(body, motion, settings.emg_weight, conditions=conditions)
        shape = stages.cached(shape_muscle)
        cast = directing.direct(
            character, animation, rig, scale, body, found, conditions, settings, direction, shape
        )

    with stages.run("flesh"):
        body, motion = articulate(cast.body, cast.motion)
        skinning = rig_skinning(character, animation, scale)
        options: dict[str, Any] = {
            "tets": cast.tets,
            "look": cast.look,
            "skinning": skinning,
            "interior": interior,
        }
        deformation = Deformation(body, motion, cast.activations, device=device, **options)
        solve = stages.resumable(deformation.chunks, (body, motion, cast.activations, options, device.kind))
    return Result(
        rig, cast.carriers, body, motion, cast.activations, deformation, device, scale, stages, solve
    )
