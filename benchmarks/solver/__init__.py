"""The flesh solver on the CPU: its speed and accuracy on a whole body, beside Newton, and beside one level.

The plots of convergence go to docs/images.
"""

from benchmarks.solver import accuracy, multigrid, race, speed
from benchmarks.workload import Figures, configurations, prefixed, squat
from rlmuscle.compute.devices import CPU
from rlmuscle.flesh import Deformation
from rlmuscle.settings import QUALITY_TETS


def run(seed: int) -> Figures:
    workload = squat(seed)
    bodies = {
        quality: Deformation(*workload, tets=tets, device=CPU) for quality, tets in QUALITY_TETS.items()
    }
    figures = speed.measure(bodies) | speed.linearity(workload, bodies["high"]) | speed.compilation()
    for quality, body in bodies.items():
        figures |= prefixed(quality, accuracy.measure(body))
    figures |= prefixed("first", accuracy.measure(configurations(bodies["high"])["first"]))
    figures |= prefixed("doubled", accuracy.measure(bodies["draft"], accuracy.CONVERGED, accuracy.DOUBLED))
    return figures | race.measure(workload[0], speed.ONE_THREAD) | multigrid.measure(workload[0])
