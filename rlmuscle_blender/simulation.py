"""One run of Simulate Muscles, from sampling to baking. The button and the command line both use it."""

import time
from collections.abc import Callable

import bpy
import numpy as np
from bpy.types import Object

from rlmuscle import wire
from rlmuscle.errors import InputError

from . import temporary
from .baking import check_format, write_bake
from .engine import EngineError, Worker
from .preferences import engine_python
from .properties import chosen_frames, engine_settings, show_estimates
from .rig_mapping import corrections, show_mapping
from .sampling import check_size, sample_animation, sample_character
from .surroundings import sample_scene

FAILURES = (InputError, EngineError, OSError)  # each has a message for the user, and spares the scene
POLL_SECONDS = 0.1


class Simulation:
    """Samples a character and starts the engine on it. The scene stays as it is until `bake`."""

    def __init__(self, armature: Object) -> None:
        started = time.perf_counter()
        self.frames = chosen_frames(armature)
        check_format(armature)
        check_size(armature, self.frames)
        with temporary.at_frame(bpy.context.scene, self.frames[0]):
            self._sample = sample_character(armature, any_size=not armature.rlmuscle.auto_height)
            animation = sample_animation(armature, self._sample.space, self.frames)
            scene = sample_scene(armature, self._sample.space, self.frames)
        if not armature.rlmuscle.use_frame_range and np.ptp(animation.transforms, axis=0).max() < 1e-5:
            raise InputError(
                f"'{armature.name}' does not move in frames {self.frames[0]} to {self.frames[-1]}. Give it "
                "an action or a --motion clip, or set a frame range to simulate the still pose."
            )
        sizes = tuple(part.vertices for part in self._sample.parts)
        job = wire.Job(
            self._sample.character, animation, engine_settings(armature), sizes, corrections(armature), scene
        )
        self._armature_id = armature.session_uid  # an undo invalidates the object, but not this
        self.worker = Worker(job, engine_python(), bpy.app.tempdir)
        self._sample_seconds = time.perf_counter() - started

    def wait(self, progress: Callable[[str, float], None]) -> None:
        """Block until the engine is done, telling `progress` the stage and the share of all work."""
        while not self.worker.poll():
            progress(self.worker.stage, self.worker.fraction)
            time.sleep(POLL_SECONDS)

    def bake(self) -> wire.Outcome:
        """Write the finished result into the scene."""
        started = time.perf_counter()
        armature = next((o for o in bpy.context.scene.objects if o.session_uid == self._armature_id), None)
        if armature is None:
            raise InputError("The character left the scene during the simulation, so nothing was baked.")
        outcome, windows = self.worker.result()
        write_bake(armature, self._sample, self.frames, outcome, windows)
        show_estimates(armature, outcome.report)
        show_mapping(armature, outcome.report["mapping"])
        outcome.report["seconds"] |= {"sample": self._sample_seconds, "bake": time.perf_counter() - started}
        return outcome

    def close(self) -> None:
        self.worker.close()
