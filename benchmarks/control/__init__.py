"""The control stage on bodies and subjects that it was not trained on. Needs bpy and the test data."""

from importlib.util import find_spec

from benchmarks.control import curl, emg, measured, speed, tracking
from benchmarks.control.trial import Figures


def run(seed: int) -> Figures:
    """`seed` deals the held-out clips to the bodies, and picks the stretch of each long clip."""
    figures = (
        tracking.action_figures()
        | tracking.held_out_figures(seed)
        | emg.walking_figures()
        | emg.running_figures()
        | emg.box_lift_figures()
        | measured.moment_figures()
        | curl.curl_figures()
        | curl.bulge_figures()
        | speed.speed_figures()
    )
    if find_spec("opensim"):
        from benchmarks.control.against_opensim import opensim_figures

        figures |= opensim_figures()
    return figures
