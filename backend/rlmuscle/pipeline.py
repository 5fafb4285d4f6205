"""The whole way from a rigged, animated character to moving flesh."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rlmuscle.anatomy import fit_anatomy, measure_height
from rlmuscle.body import Body, Bones
from rlmuscle.character import Animation, Character, Scene
from rlmuscle.compute import Device, open_device
from rlmuscle.control import Effort, find_activations
from rlmuscle.flesh import Deformation
from rlmuscle.flesh.specimens import check_device
from rlmuscle.results import Chunk, MuscleSurface
from rlmuscle.rig import Rig, map_rig, sample_motion
from rlmuscle.rig.fingers import finger_curl
from rlmuscle.rig.loads import carried
from rlmuscle.rig.resizing import resized, resized_item
from rlmuscle.settings import ESTIMATED, QUALITY_TETS, Settings
from rlmuscle.skeleton import Conditions

Progress = Callable[[str, float], None]  # a stage's name, and the share of it that is done


def simulate(
    character: Character,
    animation: Animation,
    settings: Settings,
    progress: Progress = lambda *_: None,
    mapping: Mapping[str, str] | None = None,
    scene: Scene | None = None,
) -> "Result":
    """Fit the anatomy and find the activations. The flesh is solved as `Result.chunks` is read."""
    stages, scene = _Stages(progress), scene or Scene()
    with stages.run("rig"):
        rig = map_rig(character, mapping)
        scale = settings.height / measure_height(rig.figure) if settings.height else 1.0
        figure, motion = resized(rig.figure, sample_motion(rig, animation), scale)
        device = open_device(settings.device, check_device)
    with stages.run("anatomy"):
        body = fit_anatomy(
            figure, mass=settings.mass, muscularity=settings.muscularity, body_fat=settings.body_fat
        )
    with stages.run("control"):
        conditions = Conditions(
            carried(scene, character.armature, rig, animation, scale=scale, body_mass=body.mass),
            settings.support,
            tuple(resized_item(item, scale) for item in scene.supports),
            finger_curl(rig, animation),
        )
        activations = find_activations(
            body, motion, settings.emg_weight, partial(progress, "control"), conditions=conditions
        )
    with stages.run("flesh"):
        deformation = Deformation(
            body, motion, activations, tets=QUALITY_TETS[settings.quality], device=device
        )
    return Result(rig, body, activations, deformation, device, scale, stages)


class _Stages:
    """Announces each stage, and adds up its time."""

    def __init__(self, progress: Progress) -> None:
        self.seconds: dict[str, float] = {}
        self._progress = progress

    @contextmanager
    def run(self, name: str, done: float = 0.0) -> Iterator[None]:
        self._progress(name, done)
        started = time.perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - started


@dataclass
class Result:
    """`body` and `deformation` have the real size; `rig`, `surface`, `bones` and `chunks` the scene's."""

    rig: Rig
    body: Body
    activations: Effort
    deformation: Deformation
    device: Device
    scale: float  # the real size over the scene's
    _stages: _Stages
    _solve_seconds: float = 0.0
    _volume_error: float = 0.0
    _inverted_tets: int = 0

    @property
    def surface(self) -> MuscleSurface:
        return replace(self.deformation.surface, vertices=self.deformation.surface.vertices / self.scale)

    @property
    def bones(self) -> Bones:
        return replace(self.body.bones, vertices=self.body.bones.vertices / self.scale)

    def chunks(self) -> Iterator[Chunk]:
        """Solve the flesh, some frames at a time."""
        frames, done, chunks = len(self.activations.values), 0, self.deformation.chunks()
        self._solve_seconds = 0.0
        while done < frames:
            with self._stages.run("flesh", done / frames):
                chunk = next(chunks)
            done += len(chunk.skin)
            self._solve_seconds += chunk.solve_seconds
            self._volume_error = max(self._volume_error, chunk.volume_error_max)
            self._inverted_tets = max(self._inverted_tets, chunk.inverted_tets_max)
            yield replace(chunk, skin=chunk.skin / self.scale, muscles=chunk.muscles / self.scale)

    def report(self) -> dict[str, Any]:
        """Sizes, times and errors. The flesh's figures cover the chunks that have been read."""
        frames = len(self.activations.values)
        return {
            "muscles": len(self.body.muscles),
            "tets": self.deformation.tets,
            "substeps": self.deformation.substeps,
            "frames": frames,
            "device": self.device.kind,
            "seconds": dict(self._stages.seconds),
            "solve_ms_per_frame": 1000 * self._solve_seconds / frames,
            "tracking_error_deg": self.activations.tracking_error_deg,
            "reserve_share": self.activations.reserve_share,
            "pelvis_residual": self.activations.pelvis_residual,
            "volume_error_max": self._volume_error,
            "inverted_tets_max": self._inverted_tets,
            **{name: getattr(self.body, name) for name in ESTIMATED},
            "mapping": self.rig.mapping,
            "warnings": [*self.device.warnings, *self.activations.warnings],
        }
