"""Runs one of the add-on's modules in a Blender of its own, which has no window and runs no file's scripts.

Blender's exporters and importers cannot be paused, and change the scene. There, neither matters.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import bpy
from bpy.types import ID

import rlmuscle

from .engine import Worker

# An extension's package has a name that only Blender can import, so it is loaded from its folder.
_START = """
import importlib.util, sys
from pathlib import Path
*_, engine, addon, module, folder = sys.argv
import bpy
for name, path in (("rlmuscle", engine), ("rlmuscle_blender", addon)):
    spec = importlib.util.spec_from_file_location(name, path)
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
from rlmuscle import worker
worker.main(module, Path(folder))
"""


class SceneSettings(NamedTuple):
    """What the second Blender's scene needs of the user's."""

    fps: int
    fps_base: float
    unit_system: str
    unit_scale: float

    @classmethod
    def current(cls) -> "SceneSettings":
        render, units = bpy.context.scene.render, bpy.context.scene.unit_settings
        return cls(render.fps, render.fps_base, units.system, units.scale_length)

    @property
    def metres(self) -> float:
        """The length of the scene's unit."""
        return 1.0 if self.unit_system == "NONE" else self.unit_scale

    def apply(self, frames: range) -> None:
        scene = bpy.context.scene
        scene.render.fps, scene.render.fps_base = self.fps, self.fps_base
        scene.unit_settings.system, scene.unit_settings.scale_length = self.unit_system, self.unit_scale
        scene.frame_start, scene.frame_end = frames[0], frames[-1]


def write_blocks(path: Path, blocks: set[ID]) -> None:
    """A .blend of these and all that they need."""
    try:
        bpy.data.libraries.write(str(path), blocks, path_remap="ABSOLUTE", fake_user=True)
    except RuntimeError as error:
        raise OSError(f"Blender could not write in {path.parent}. {str(error).strip()}") from error


def start(module: str) -> Worker:
    """`module` is as for `rlmuscle.worker`, and lies beside this one."""
    if blender := bpy.app.binary_path:
        program = [blender, "--background", "--factory-startup", "--disable-autoexec"]
        program += ["--python-exit-code", "1", "--python-expr", _START, "--"]
    else:
        program = [sys.executable, "-X", "utf8", "-c", _START]
    packages = [rlmuscle.__file__, str(Path(__file__).with_name("__init__.py"))]
    return Worker(None, [*program, *packages], bpy.app.tempdir, f"rlmuscle_blender.{module}")
