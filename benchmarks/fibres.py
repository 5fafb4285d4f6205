"""Force against length of whole muscles in 3D, beside the 1D Hill law.

The muscle hangs free between two clamps, fully active, as on a laboratory rig. The clamps step apart, and
at each step the solver converges. Length is the belly's mean fibre stretch; force is the pull on a clamp,
over the pull at the optimal length.
"""

from dataclasses import replace

import numpy as np

from rlmuscle import hill
from rlmuscle.anatomy import fit_anatomy, reference_figure
from rlmuscle.anatomy.lattices import cell_counts
from rlmuscle.arrays import FloatArray
from rlmuscle.compute.cpu import CpuRunner
from rlmuscle.flesh import specimens
from rlmuscle.flesh.cycle import Cycle
from rlmuscle.flesh.levels import edge_sections, mean_areas
from rlmuscle.flesh.meshing import mesh_muscle
from rlmuscle.flesh.model import Model
from rlmuscle.flesh.solver import Solver
from rlmuscle.flesh.timeline import Timeline
from rlmuscle.flesh.tissue import Drive, Tissue
from rlmuscle.settings import QUALITY_TETS
from rlmuscle.skeleton import Motion

MUSCLES = {"biceps": "biceps_brachii_long.L", "soleus": "soleus.L", "gluteus_maximus": "gluteus_maximus.L"}
LENGTHS = np.linspace(0.6, 1.4, 17)
HOLD = 12  # frames at each step


def force_length(tissue: Tissue) -> FloatArray:
    """The normalised force at each of `LENGTHS`."""
    along = np.linspace(0, 1, tissue.shape[0])[:, None, None]
    weights = np.zeros_like(tissue.weights)
    weights[..., 0], weights[..., 1] = 1 - along, along
    tissue = replace(tissue, weights=weights, bed=0.0)
    shorter, longer = (_pull(tissue, direction) for direction in (-1, 1))
    length, force = np.array(shorter[::-1] + longer[1:]).T
    return np.interp(LENGTHS, length, force) / np.interp(1.0, length, force)


def _pull(tissue: Tissue, direction: int) -> list[tuple[float, float]]:
    """Fibre length and force at each step of the clamp, until the fibres are past the end of `LENGTHS`."""
    rest, area = edge_sections(tissue.points, tissue.mirrored, tissue.volumes)
    belly = np.tensordot(tissue.fleshy, rest, 1)
    chord = (tissue.points[-1] - tissue.points[0]).mean((0, 1))
    shares = direction * 0.03 * tissue.fleshy.mean() * np.arange(40)
    moves = np.convolve(shares.repeat(HOLD), np.ones(3) / 3)[:-2, None] * chord
    motion = Motion.at_rest(specimens.SKELETON, len(moves), 24)
    motion.position[:, 1] = moves
    timeline = Timeline(specimens.SKELETON, motion, Drive(activation=1.0), 1, gravity=0.0)
    solver = Solver(
        Model([tissue], tissue.weights.shape[-1]), CpuRunner, substeps=10, cycle=Cycle(cycles=4, period=1)
    )
    for inputs in timeline.inputs(-timeline.lead_in, timeline.lead_in):
        solver.step(inputs)
    steps = []
    for first in range(0, motion.frames, HOLD):
        for inputs in timeline.inputs(first, HOLD):
            solver.step(inputs)
        points = solver.interior().reshape(tissue.points.shape)
        gained = np.tensordot(tissue.fleshy > 0, np.linalg.norm(np.diff(points, axis=0), axis=-1) - rest, 1)
        length = 1 + np.average(gained / belly, weights=mean_areas(area, tissue.fleshy))
        pull = (tissue.pins[0, ..., None] * (points[0] - tissue.points[0])).sum((0, 1))
        steps.append((float(length), float(np.linalg.norm(pull))))
        if direction * (length - 1) > LENGTHS[-1] - 1:
            return steps
    raise RuntimeError("The clamps ran out of travel.")


def error(tissue: Tissue) -> float:
    """The greatest difference from the 1D law, as a share of the peak force."""
    return float(np.abs(force_length(tissue) - hill.fibre_force(1.0, LENGTHS, 0.0)).max())


def tissues() -> dict[str, Tissue]:
    """A plain bar, and the atlas's muscles at standard quality."""
    muscles = fit_anatomy(reference_figure()).muscles
    cells = cell_counts(muscles, QUALITY_TETS["standard"])
    index = {muscle.name: number for number, muscle in enumerate(muscles)}
    meshed = {
        key: mesh_muscle(muscles[index[name]], cells[index[name]], 0.0) for key, name in MUSCLES.items()
    }
    return {"bar": specimens.bar(specimens.block((16, 3, 3), (0.2, 0.03, 0.03)), 1e6), **meshed}


def run(seed: int) -> dict[str, float]:
    return {f"{name}_force_error": error(tissue) for name, tissue in tissues().items()}
