"""Small tissues with known behaviour, for trying out a device and for measuring the solver."""

from collections.abc import Mapping, Sequence

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.compute import Device
from rlmuscle.compute.devices import CPU
from rlmuscle.flesh.cycle import Cycle
from rlmuscle.flesh.driving import RELAXED_MODULUS, TENSE_MODULUS
from rlmuscle.flesh.meshing import PEAK_STRESS
from rlmuscle.flesh.posing import Timeline
from rlmuscle.flesh.solver import Frame, Solver
from rlmuscle.flesh.tissue import Contacts, Drive, Tissue
from rlmuscle.skeleton import SEGMENTS, Motion, Skeleton

AGREEMENT = 1e-4  # m, between a card and the CPU

_AT_ORIGIN = np.zeros((len(SEGMENTS), 3))
SKELETON = Skeleton(_AT_ORIGIN, _AT_ORIGIN, np.tile(np.eye(3), (len(SEGMENTS), 1, 1)))


def block(cells: Sequence[int], size: Sequence[float], taper: float = 0.0) -> FloatArray:
    """Lattice points of a block that lies along X on the plane z = 0, its ends thinner by `taper`."""
    u, v, w = np.meshgrid(*(np.linspace(0, 1, count + 1) for count in cells), indexing="ij")
    girth = 1 - taper * (2 * u - 1) ** 2
    return np.stack([u, (v - 0.5) * girth, w * girth], -1) * size


def specimen(points: FloatArray, pin: float, *, fibres: bool = True, bedded: bool = False) -> Tissue:
    """A tissue that the pelvis carries, each end face attached with `pin` N/m in all."""
    weights = np.zeros((*points.shape[:3], len(SEGMENTS)))
    weights[..., 0] = 1
    pins = np.zeros(points.shape[:3])
    pins[[0, -1]] = pin / pins[0].size
    fleshy = np.full(len(points) - 1, float(fibres))
    return Tissue(
        points, weights, pins, fleshy, np.ones_like(fleshy), PEAK_STRESS * fibres, bedded, confined=bedded
    )


def contraction(activation: FloatArray) -> Drive:
    """The drive of muscles at a fixed length, for activations (frames, tissues)."""
    return Drive(RELAXED_MODULUS + TENSE_MODULUS * activation, activation)


def play(
    tissues: Sequence[Tissue],
    drive: Drive,
    frames: int,
    *,
    device: Device = CPU,
    cycle: Cycle | None = None,
    contacts: Mapping[int, Contacts] | None = None,
    substeps: int = 10,
) -> list[Frame]:
    """Run tissues on a skeleton that stands still, 240 substeps a second."""
    motion = Motion.at_rest(SKELETON, frames, 240 / substeps)
    timeline = Timeline(SKELETON, motion, drive, len(tissues), substeps, gravity=1.0)
    solver = Solver(tissues, device.load, substeps=substeps, cycle=cycle or Cycle(), contacts=contacts)
    return [solver.step(inputs) for inputs in timeline.inputs(0, frames)]


def check_device(device: Device) -> None:
    """Contract two muscles on the device and on the CPU, and raise if the results differ."""
    muscles = [
        specimen(block(cells, (0.25, 0.06, 0.04), 0.6), 1e5, bedded=True) for cells in ((16, 5, 3), (7, 2, 1))
    ]
    drive = contraction(np.linspace(0, 1, 4)[:, None])
    theirs, ours = (play(muscles, drive, 4, device=one)[-1].positions for one in (device, CPU))
    difference = np.abs(theirs - ours).max()
    if not difference <= AGREEMENT:
        raise RuntimeError(f"{device.name} is {difference * 1000:.2f} mm off the CPU on a test case")
