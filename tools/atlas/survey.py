"""Measures how the atlas sits in characters: `python -m tools.atlas.survey CHARACTER...`."""

import argparse
import time
from pathlib import Path

import igl
import numpy as np
from scipy.spatial.transform import Rotation

from rlmuscle.anatomy import fit_anatomy, reference_figure
from rlmuscle.anatomy.envelope import Envelope
from rlmuscle.anatomy.quality import lattice_points, lattice_surface, squareness, tet_edges, tet_squareness
from rlmuscle.anatomy.skinning import carry
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body, Muscle
from rlmuscle.rig import map_rig
from rlmuscle.skeleton import PARENTS, SEGMENTS, Figure

# Rotation vectors of the right side's joints from the neutral pose, in degrees; the left side mirrors them.
Pose = dict[str, tuple[float, float, float]]
SQUAT: Pose = {
    "thigh": (-105, 15, 0),
    "shin": (125, 0, 0),
    "foot": (-30, 0, 0),
    "lumbar": (15, 0, 0),
    "thorax": (15, 0, 0),
    "upper_arm": (-80, 10, 0),
    "forearm": (-100, 0, 0),
    "hand": (0, 0, 70),
}
OVERHEAD: Pose = {"clavicle": (0, 20, 0), "upper_arm": (0, 135, 0), "hand": (0, 0, 70)}
LATTICES = ((2, 1, 1), (4, 2, 1), (9, 3, 2), (20, 7, 3))
_CELLS = (16, 8, 2)
_PROMINENT = ("rectus_femoris", "vastus_lateralis", "gastrocnemius", "biceps_brachii", "deltoid_lateral")


def load_figure(path: Path) -> Figure:
    from rlmuscle_blender.loading import load_character
    from rlmuscle_blender.sampling import sample_character

    return map_rig(sample_character(load_character(path)).character).figure


def _triangles(muscles: tuple[Muscle, ...]) -> FloatArray:
    return np.concatenate(
        [lattice_points(muscle.control, _CELLS)[lattice_surface(_CELLS)] for muscle in muscles]
    )


def muscle_volume(muscles: tuple[Muscle, ...]) -> float:
    return float(np.linalg.det(_triangles(muscles)).sum() / 6)


def outside_share(body: Body) -> float:
    """The share of the muscles' area where the skin's winding number is under one half."""
    corners = _triangles(body.muscles)[::3]
    area = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    skin = body.figure.vertices.astype(float), body.figure.triangles.astype(np.int64)
    return float(np.average(igl.fast_winding_number(*skin, corners.mean(1)) < 0.5, weights=area))


def cover(body: Body) -> float:
    """The depth (m) of the shallowest tenth of each prominent muscle's outer face: the median muscle's."""
    envelope = Envelope(body.figure)
    prominent = (muscle for muscle in body.muscles if muscle.name.startswith(_PROMINENT))
    depths = [envelope.depth(lattice_points(muscle.control, (16, 8, 1))[1::2])[0] for muscle in prominent]
    return float(np.median(np.quantile(depths, 0.1, axis=1)))


def least_squareness(muscles: tuple[Muscle, ...]) -> float:
    return min(float(tet_squareness(muscle.control, cells).min()) for muscle in muscles for cells in LATTICES)


def pose_rotations(figure: Figure, pose: Pose) -> FloatArray:
    """Each segment's rotation (segments, 3, 3) from the figure's rest pose."""
    turned = np.tile(np.eye(3), (len(SEGMENTS), 1, 1))
    for segment, name in enumerate(SEGMENTS[1:], 1):
        turn = np.multiply(pose.get(name.split(".")[0], (0, 0, 0)), (1, -1, -1) if name.endswith(".L") else 1)
        turned[segment] = turned[PARENTS[segment]] @ Rotation.from_rotvec(turn, degrees=True).as_matrix()
    return turned @ figure.skeleton.orientation.transpose(0, 2, 1)


def folded_share(body: Body, pose: Pose) -> float:
    """The share of tets that turn inside out when the weights alone carry the muscles into a pose."""
    rotation, folded = pose_rotations(body.figure, pose), []
    for muscle in body.muscles:
        points, weights = (lattice_points(net, _CELLS) for net in (muscle.control, muscle.weights))
        ends = carry(points, weights, body.figure.skeleton.joints, rotation)[tet_edges(_CELLS)[::5]]
        folded.append(np.mean(squareness(ends[:, :, 1] - ends[:, :, 0]) <= 0))
    return float(np.mean(folded))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.atlas.survey", description=__doc__)
    parser.add_argument("characters", type=Path, nargs="*")
    figures = {"reference figure": reference_figure()}
    figures |= {path.stem: load_figure(path) for path in parser.parse_args().characters}
    print("| Body | Height, m | Mass, kg | Muscle, L | Cover, mm | Outside | Squareness", end=" ")
    print("| Squat | Overhead | Seconds |")
    for name, figure in figures.items():
        start = time.process_time()
        body = fit_anatomy(figure)
        seconds = time.process_time() - start
        print(
            f"| {name} | {body.height:.2f} | {body.mass:.0f} | {muscle_volume(body.muscles) * 1000:.1f}",
            f"| {cover(body) * 1000:.1f} | {outside_share(body):.2%} | {least_squareness(body.muscles):.2f}",
            f"| {folded_share(body, SQUAT):.2%} | {folded_share(body, OVERHEAD):.2%} | {seconds:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
