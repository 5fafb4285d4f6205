"""Draws a `wire.Plot`: `python -m rlmuscle.control.plot PLOT.npz PICTURE`."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rlmuscle import wire
from rlmuscle.arrays import FloatArray
from rlmuscle.control.bands import PERCENT, measured_bands
from rlmuscle.control.prior import muscles_under
from rlmuscle.groups import split_side
from rlmuscle.skeleton import SIDES

COLUMNS = 3
_COLOURS = {"L": "tab:blue", "R": "tab:red", "": "tab:green"}


def draw(plot: wire.Plot) -> Figure:
    """One panel for each muscle, with a curve for each of its sides."""
    muscles = list(dict.fromkeys(split_side(name)[0] for name in plot.names))
    columns = min(COLUMNS, len(muscles))
    rows = -(-len(muscles) // columns)
    figure = Figure((1.0 + 4.0 * columns, 0.8 + 2.4 * rows), dpi=120, layout="constrained")
    for place, muscle in enumerate(muscles, start=1):
        axes = figure.add_subplot(rows, columns, place)
        axes.set_title(muscle.replace("_", " "), parse_math=False)
        sides = {
            split_side(name)[1]: row
            for name, row in zip(plot.names, plot.activations.T, strict=True)
            if split_side(name)[0] == muscle
        }
        if plot.over == "gait":
            _over_gait(axes, muscle, sides, plot.strides)
        else:
            for side, values in sides.items():
                axes.plot(
                    plot.frames, values, color=_COLOURS[side], label=side, marker="." * (len(values) < 10)
                )
        axes.set_ylim(0.0, max(axes.get_ylim()[1], 0.1))
        if axes.lines and any(sides):
            axes.legend(fontsize="small", frameon=False)
    figure.supxlabel("Gait cycle from foot strike (%)" if plot.over == "gait" else "Frame")
    figure.supylabel("Activation")
    return figure


def _over_gait(axes: Axes, muscle: str, sides: dict[str, FloatArray], strides: FloatArray) -> None:
    """Each side's mean stride, in the commoner gait. EMG has no scale, so the band takes their peak."""
    running = strides[:, 1].mean() > 0.5
    peaks = []
    for side, values in sides.items():
        own = strides[(strides[:, 0] == SIDES.index(side or "L")) & (strides[:, 1] == running), 2:]
        if len(own):
            frames = np.linspace(own[:, 0], own[:, 1], len(PERCENT), axis=1) % (len(values) - 1)
            mean = np.interp(frames, np.arange(len(values)), values).mean(axis=0)
            axes.plot(PERCENT, mean, color=_COLOURS[side], label=f"{side}, mean of {len(own)}")
            peaks.append(mean.max())
    task = "run" if running else "walk"
    for channel, band in measured_bands(task).items():
        if peaks and muscles_under(channel, "L", [f"{muscle}.L"]):
            mean, spread = np.mean(peaks) * band
            axes.fill_between(PERCENT, mean - spread, mean + spread, color="0.85", label=f"{task} EMG ± SD")
            axes.plot(PERCENT, mean, color="0.55", linewidth=1, zorder=1)


if __name__ == "__main__":
    draw(wire.read(Path(sys.argv[1]), wire.Plot)).savefig(sys.argv[2])
