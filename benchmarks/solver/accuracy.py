"""How far a whole body's muscles, skin and biceps lie from the same model solved to convergence."""

from dataclasses import replace

import numpy as np

from benchmarks.workload import Figures, rms, variant
from rlmuscle.arrays import FloatArray
from rlmuscle.flesh import Deformation, lattice
from rlmuscle.flesh.cycle import Cycle

CONVERGED = Cycle(period=1, passes=4, cycles=2)
DOUBLED = replace(CONVERGED, passes=8)
BICEPS = "biceps_brachii"


def measure(body: Deformation, cycle: Cycle | None = None, converged: Cycle = CONVERGED) -> Figures:
    """Over every frame. The skin's figure leaves out the vertices that are never corrected."""
    (muscles, skin), (true_muscles, true_skin) = (_played(body, one) for one in (cycle, converged))
    bulges, true_bulges = _bulges(body, muscles), _bulges(body, true_muscles)
    figures: Figures = {
        "muscles_rms_mm": 1000 * rms(np.linalg.norm(muscles - true_muscles, axis=-1)),
        "biceps_bulge_mm": 1000 * float(bulges.mean()),
        "biceps_bulge_error": float(np.abs(bulges / true_bulges - 1).max()),
    }
    if body.model.skin:
        apart = np.linalg.norm(skin - true_skin, axis=-1)[:, true_skin.any((0, 2))]
        figures["skin_p99_mm"] = 1000 * float(np.percentile(apart, 99))
    return figures


def _played(body: Deformation, cycle: Cycle | None) -> tuple[FloatArray, FloatArray]:
    """(frames, vertices, 3): the simulated surfaces of the muscles, and the skin's corrections."""
    simulated = sum(len(lattice.surface(tissue.shape)) for tissue in body.model.tissues)
    chunks = list(variant(body, cycle=cycle).chunks())
    return np.vstack([one.muscles[:, :simulated] for one in chunks]), np.vstack([one.skin for one in chunks])


def _bulges(body: Deformation, muscles: FloatArray) -> FloatArray:
    """For each head of the biceps, the most that the middle third of its length thickens, on average."""
    bulges, first = [], 0
    for name, tissue in zip(body.surface.names, body.model.tissues, strict=True):
        surface, (length, width, _) = lattice.surface(tissue.shape), tissue.shape
        if name.startswith(BICEPS):
            ends = lattice.numbering(tissue.shape)[length // 3 : -(length // 3), width // 2][:, [0, -1]]
            rest, posed = (
                np.linalg.norm(np.diff(points, axis=-2), axis=-1).mean((-2, -1))
                for points in (tissue.vertices[ends], muscles[:, first + np.searchsorted(surface, ends)])
            )
            bulges.append(posed.max() - rest)
        first += len(surface)
    return np.array(bulges)
