"""Small tissues with known behaviour, for trying out a device and for measuring the solver."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body, Bones
from rlmuscle.compute import Device
from rlmuscle.compute.devices import CPU
from rlmuscle.flesh import lattice
from rlmuscle.flesh.bone_fields import bone_fields
from rlmuscle.flesh.carriage import carry_skin
from rlmuscle.flesh.contacts import Sleeves
from rlmuscle.flesh.cycle import Cycle
from rlmuscle.flesh.meshing import BED, MODULUS, PEAK_STRESS, outer_faces, vigour
from rlmuscle.flesh.model import Model
from rlmuscle.flesh.nodes import spread_nodes
from rlmuscle.flesh.sheet import make_sheet
from rlmuscle.flesh.solver import Frame, Solver
from rlmuscle.flesh.timeline import Timeline
from rlmuscle.flesh.tissue import Constants, Drive, Tissue
from rlmuscle.look import Look
from rlmuscle.skeleton import SEGMENTS, Figure, Motion, Skeleton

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
    constants = Constants(confinement=0.5)
    return replace(tissue, fleshy=fleshy, vigour=vigour(fleshy), bed=BED * bedded, constants=constants)


def limb(cells: int = 4) -> Model:
    """A bone, two muscles and a skin, stacked in that order, and held together by contact and fascia alone.

    A muscle is `cells` thick. No two lattices match, and each is a patch with cages of its own.
    """
    length, width = 0.24, 0.06
    deep = belly(block((6 * cells, 2 * cells, cells), (length, width, 0.03)), bedded=False)
    upper = belly(
        block((5 * cells, 2 * cells - 1, cells), (length, width, 0.025), place=(0, 0, 0.03)), bedded=False
    )
    tissues = [deep, upper]
    sleeves = Sleeves(tissues)
    muscles = outer_faces(("deep", "upper"), tissues)
    bone = bar(block((32, 12, 2), (length + 0.08, width + 0.04, 0.02), place=(-0.04, 0, -0.02)), 0.0)
    shell = outer_faces(("bone",), [bone])
    bones = Bones(shell.vertices, lattice.triangles(shell.quads), shell.weights)
    top = block((8, 2, 1), (length, width, 0.062))
    quads = lattice.quads(lattice.face(top.shape[:3], False, axis=2, far=True))
    figure = Figure(SKELETON, top.reshape(-1, 3), lattice.triangles(quads), shell.weights[: top.size // 3])
    nodes = spread_nodes(figure, figure.weights[:, 0], 0.06 / cells)
    assert nodes is not None
    carriage = carry_skin(figure, Motion.at_rest(SKELETON, 1, 24), None, figure.weights[:, 0])
    skin = make_sheet(
        Body(figure, (), bones, 1.75, 70.0), muscles, sleeves, nodes, carriage, Look(exaggeration=0.5)
    )
    return Model(
        tissues,
        len(SEGMENTS),
        bone_fields(bones, 0.005, np.ones(len(SEGMENTS), bool)),
        sleeves.partners(),
        skin,
    )


def play(
    model: Model | Sequence[Tissue],
    drive: Drive,
    frames: int,
    *,
    device: Device = CPU,
    cycle: Cycle | None = None,
    fps: float = 24.0,
) -> list[Frame]:
    """Run a model, or bare tissues, on a skeleton that stands still."""
    model = model if isinstance(model, Model) else Model(model, len(SEGMENTS))
    timeline = Timeline(
        SKELETON, Motion.at_rest(SKELETON, frames, fps), drive, len(model.tissues), bones=model.bones
    )
    solver = Solver(model, device.load, substeps=timeline.substeps, cycle=cycle or Cycle())
    every = timeline.inputs(-timeline.lead_in, timeline.lead_in + frames)
    return [solver.step(inputs) for inputs in every][timeline.lead_in :]


def check_device(device: Device) -> None:
    """Contract the muscles of a small limb on the device and on the CPU, and raise if the results differ."""
    model, drive = limb(3), Drive(activation=np.linspace(0, 1, 4)[:, None])
    theirs, ours = (play(model, drive, 4, device=one)[-1] for one in (device, CPU))
    difference = np.abs(np.append(theirs.positions - ours.positions, theirs.skin - ours.skin)).max()
    if not difference <= AGREEMENT:
        raise RuntimeError(f"{device.name} is {difference * 1000:.2f} mm off the CPU on a test case")
