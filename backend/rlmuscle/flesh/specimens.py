"""Small tissues with known behaviour, for trying out a device and for measuring the solver."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.compute import Device
from rlmuscle.compute.devices import CPU
from rlmuscle.flesh.contacts import find_contacts
from rlmuscle.flesh.cycle import Cycle
from rlmuscle.flesh.meshing import MODULUS, PEAK_STRESS, vigour
from rlmuscle.flesh.posing import Timeline
from rlmuscle.flesh.solver import Frame, Solver
from rlmuscle.flesh.tissue import Contacts, Drive, Tissue
from rlmuscle.skeleton import SEGMENTS, Motion, Skeleton

FAT_MODULUS = 3.0e3  # Pa, in shear
AGREEMENT = 1e-4  # m, between a card and the CPU

_AT_ORIGIN = np.zeros((len(SEGMENTS), 3))
SKELETON = Skeleton(_AT_ORIGIN, _AT_ORIGIN, np.tile(np.eye(3), (len(SEGMENTS), 1, 1)))


def block(
    cells: Sequence[int], size: Sequence[float], taper: float = 0.0, place: Sequence[float] = (0, 0, 0)
) -> FloatArray:
    """Lattice points of a block that lies along X from `place`, its ends thinner by `taper`."""
    u, v, w = np.meshgrid(*(np.linspace(0, 1, count + 1) for count in cells), indexing="ij")
    girth = 1 - taper * (2 * u - 1) ** 2
    return np.stack([u, (v - 0.5) * girth, w * girth], -1) * size + place


def bar(points: FloatArray, pin: float) -> Tissue:
    """Even muscle that the pelvis carries, each end face attached with `pin` N/m in all."""
    weights = np.zeros((*points.shape[:3], len(SEGMENTS)))
    weights[..., 0] = 1
    pins = np.zeros(points.shape[:3])
    pins[[0, -1]] = pin / pins[0].size
    even = np.ones(len(points) - 1)
    return Tissue(points, weights, pins, even, even, MODULUS, PEAK_STRESS)


def belly(points: FloatArray, *, bedded: bool) -> Tissue:
    """Muscle that bulges as those of the atlas do."""
    tissue = bar(points, 1e5)
    fleshy = np.pad(tissue.fleshy[2:], 1, constant_values=0.1)
    return replace(tissue, fleshy=fleshy, vigour=vigour(fleshy), bedded=bedded, confinement=0.5)


def limb(cells: int = 4) -> tuple[list[Tissue], dict[int, Contacts]]:
    """A bone, two muscles and a layer of fat, stacked in that order, and held together by contact alone.

    A muscle is `cells` thick. No two lattices match, and each is a patch with cages of its own.
    """
    length, width = 0.24, 0.06
    bone = bar(block((8, 3, 1), (length + 0.08, width + 0.04, 0.02), place=(-0.04, 0, -0.02)), 0.0)
    deep = belly(block((6 * cells, 2 * cells, cells), (length, width, 0.03)), bedded=False)
    upper = belly(
        block((5 * cells, 2 * cells - 1, cells), (length, width, 0.025), place=(0, 0, 0.03)), bedded=False
    )
    fat = bar(block((4 * cells, cells + 1, cells // 2), (length, width, 0.01), place=(0, 0, 0.055)), 200.0)
    tissues = [
        replace(bone, pins=bone.pins + 1e6, peak_stress=0.0, fleshy=0 * bone.fleshy),
        deep,
        upper,
        replace(fat, modulus=FAT_MODULUS, peak_stress=0.0, fleshy=0 * fat.fleshy),
    ]
    return tissues, find_contacts(tissues, reach=0.03, push=4e7, pull=2e6)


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
    muscles = [belly(block(cells, (0.25, 0.06, 0.04), 0.6), bedded=True) for cells in ((16, 5, 3), (7, 2, 1))]
    drive = Drive(activation=np.linspace(0, 1, 4)[:, None])
    theirs, ours = (play(muscles, drive, 4, device=one)[-1].positions for one in (device, CPU))
    difference = np.abs(theirs - ours).max()
    if not difference <= AGREEMENT:
        raise RuntimeError(f"{device.name} is {difference * 1000:.2f} mm off the CPU on a test case")
