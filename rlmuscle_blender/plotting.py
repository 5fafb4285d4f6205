"""Plots a bake's activations. The engine draws, as Blender has no plotting library."""

import tempfile
from difflib import get_close_matches
from pathlib import Path

import bpy
import numpy as np
from bpy.props import StringProperty
from bpy.types import Object, Operator
from bpy_extras.io_utils import ExportHelper

from rlmuscle import wire
from rlmuscle.errors import InputError
from rlmuscle.files import staged

from .anatomy_objects import STRIDES_PROPERTY, activation_curves
from .engine import run_module
from .meshes import baked_objects
from .operators import CharacterOperator
from .preferences import engine_python

FORMATS = (".png", ".svg", ".pdf")


def chosen_plot(armature: Object, muscles: str, over: str) -> wire.Plot:
    """`muscles` are parts of names, between commas."""
    curves = activation_curves(armature)
    if not curves:
        raise InputError(f"'{armature.name}' has no baked activations. Simulate its muscles first.")
    names: list[str] = []
    for word in filter(None, (word.strip() for word in muscles.split(","))):
        found = [name for name in curves if word.lower().replace(" ", "_") in name.lower()]
        if not found:
            near = get_close_matches(word, sorted({name.partition(".")[0] for name in curves}), cutoff=0.0)
            raise InputError(f"No muscle's name holds {word!r}. The nearest are: {', '.join(near)}.")
        names += [name for name in found if name not in names]
    if not names:
        raise InputError("No muscle is chosen. Give names or parts of names, as in: soleus, vastus.")
    stored = [value for obj in baked_objects(armature) for value in obj.get(STRIDES_PROPERTY, ())]
    strides = np.array(stored, float).reshape(-1, 4)
    if over == "gait" and not len(strides):
        raise InputError("The bake has no whole stride of a walk or a run. Plot it over time.")
    first, last = curves[names[0]].range()
    frames = np.arange(round(first), round(last) + 1)
    values = np.array([[curves[name].evaluate(frame) for name in names] for frame in frames])
    return wire.Plot(tuple(names), frames, values, strides, over)


def save_plot(armature: Object, path: Path) -> None:
    """Write the plot that the character's settings ask for."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"A plot cannot be saved as {path}. End its name with {', '.join(FORMATS)}.")
    plot = chosen_plot(armature, armature.rlmuscle.plot_muscles, armature.rlmuscle.plot_over)
    with staged([path]) as drafts, tempfile.TemporaryDirectory(prefix="rlmuscle-") as folder:
        wire.write(Path(folder, "plot.npz"), plot)
        run_module(engine_python(), "rlmuscle.control.plot", Path(folder), "plot.npz", drafts[path])


class PlotMuscles(CharacterOperator, Operator, ExportHelper):
    """Save a plot of the chosen muscles' activations, and show it in any open Image Editor"""

    bl_idname = "rlmuscle.plot"
    bl_label = "Save Plot"
    filename_ext = ".png"
    __annotations__ = {"filter_glob": StringProperty(default="*.png", options={"HIDDEN"})}

    def run(self, armature: Object) -> None:
        path = Path(bpy.path.abspath(self.filepath))
        save_plot(armature, path)
        self.report({"INFO"}, f"Wrote {path}")
        areas = (area for window in bpy.context.window_manager.windows for area in window.screen.areas)
        editor = next((area.spaces.active for area in areas if area.ui_type == "IMAGE_EDITOR"), None)
        if editor and path.suffix.lower() == self.filename_ext:
            editor.image = bpy.data.images.load(str(path), check_existing=True)
            editor.image.reload()


CLASSES = (PlotMuscles,)
