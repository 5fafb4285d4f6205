"""The Plot panel."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

from rlmuscle_blender.baking import write_bake
from rlmuscle_blender.panel import PlotPanel
from rlmuscle_blender.plotting import chosen_plot
from tests.blender.scenes import FRAMES, bake_made_up, made_up_result, sampled
from tests.blender.test_mapping_panel import drawn


def test_the_button_plots_what_was_baked(athlete, tmp_path):
    sample, strides = sampled(athlete)[0], np.array([[0, 0, 0.5, 6.5]])
    outcome, windows = made_up_result(sample)
    write_bake(athlete, sample, FRAMES, replace(outcome, strides=strides), windows)
    plot = chosen_plot(athlete, "Vastus lateralis.L, vastus", "gait")
    assert (plot.names, plot.frames.tolist()) == (outcome.surface.names, list(FRAMES))
    np.testing.assert_allclose(plot.activations, outcome.activations, atol=1e-6)
    np.testing.assert_array_equal(plot.strides, strides)

    assert drawn(PlotPanel) == ["plot_muscles", "plot_over"]
    athlete.rlmuscle.plot_muscles, athlete.rlmuscle.plot_over = "vastus", "gait"
    assert bpy.ops.rlmuscle.plot(filepath=str(tmp_path / "plot.png")) == {"FINISHED"}
    red, _, blue, _ = np.reshape(bpy.data.images.load(str(tmp_path / "plot.png")).pixels, (-1, 4)).T
    assert (blue > red + 0.4).sum() > 300  # the left side's curve


def test_what_cannot_be_plotted_is_refused(athlete, tmp_path):
    def refused(message, name="plot.png"):
        with pytest.raises(RuntimeError, match=message):
            bpy.ops.rlmuscle.plot(filepath=str(tmp_path / name))

    refused("no baked activations")
    bake_made_up(athlete)
    refused("End its name with .png", "plot.txt")
    athlete.rlmuscle.plot_muscles = "vastis"
    refused("nearest are: vastus_lateralis")
    athlete.rlmuscle.plot_muscles, athlete.rlmuscle.plot_over = "vastus", "gait"
    refused("no whole stride")
    assert not list(tmp_path.iterdir())
