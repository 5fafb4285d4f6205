"""Measures how the atlas sits in characters: `python -m tools.atlas.survey CHARACTER...`."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import igl
import numpy as np

from rlmuscle.anatomy import articulate, fit_anatomy, reference_figure
from rlmuscle.anatomy.envelope import Envelope
from rlmuscle.anatomy.lattices import Lattices, cell_counts, stacked
from rlmuscle.anatomy.overlap import depth_in_others
from rlmuscle.anatomy.quality import lattice_points, lattice_surface, tet_squareness
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body, Muscle
from rlmuscle.rig import map_rig, read_bvh, retarget_motion
from rlmuscle.settings import QUALITY_TETS
from rlmuscle.skeleton import INDEX, PARENTS, Figure, Motion, Skeleton
from tools.atlas.poses import guided, linear, transforms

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


def overlap_share(body: Body) -> float:
    """The share of the standard lattices' surface vertices over 0.5 mm deep in another muscle or a bone."""
    lattices = Lattices(body.muscles, cell_counts(body.muscles, QUALITY_TETS["standard"]))
    nodes = lattices.sampler @ stacked([muscle.control for muscle in body.muscles])
    depth = depth_in_others(*lattices.with_bones(nodes, body.bones.vertices, body.bones.triangles))
    return float(np.mean(depth[lattices.surface] > 0.0005))


def cover(body: Body) -> float:
    """The depth (m) of the shallowest tenth of each prominent muscle's outer face: the median muscle's."""
    envelope = Envelope(body.figure)
    prominent = (muscle for muscle in body.muscles if muscle.name.startswith(_PROMINENT))
    depths = [envelope.depth(lattice_points(muscle.control, (16, 8, 1))[1::2])[0] for muscle in prominent]
    return float(np.median(np.quantile(depths, 0.1, axis=1)))


def least_squareness(muscles: tuple[Muscle, ...]) -> float:
    return min(float(tet_squareness(muscle.control, cells).min()) for muscle in muscles for cells in LATTICES)


def guide_errors(body: Body, motion: Motion) -> FloatArray:
    """(frames, 6), with the guides alone posing the standard lattices of the right side. The columns are:

    the shares of surface vertices over 1 mm and over 3 mm deep in another muscle or a bone, and outside the
    linearly skinned figure; the share of inverted tets; the median and greatest error of a muscle's volume.
    """
    muscles, figure, bones = body.muscles[1::2], body.figure, body.bones
    lattices = Lattices(muscles, cell_counts(muscles, QUALITY_TETS["standard"] // 2))
    nodes, weights = (
        lattices.sampler @ stacked(nets)
        for nets in ([muscle.control for muscle in muscles], [muscle.weights for muscle in muscles])
    )
    owner = lattices.muscle[lattices.tets[:, 0, 0]]

    def volumes(points: FloatArray) -> FloatArray:
        return np.linalg.det(points[lattices.tets[..., 1]] - points[lattices.tets[..., 0]])

    rows, rest = [], np.bincount(owner, volumes(nodes))
    for frame in range(motion.frames):
        moves = transforms(figure.skeleton, motion, frame)
        points = guided(nodes, weights @ moves)
        scene = lattices.with_bones(points, linear(bones.vertices, bones.weights @ moves), bones.triangles)
        depth = depth_in_others(*scene)[lattices.surface]
        skin = Envelope(replace(figure, vertices=linear(figure.vertices, figure.weights @ moves)))
        outside = skin.depth(points[lattices.surface[::2]])[0] < 0
        change = np.abs(np.bincount(owner, volumes(points)) / rest - 1)
        shares = [np.mean(wrong) for wrong in (depth > 0.001, depth > 0.003, outside, volumes(points) <= 0)]
        rows.append([*shares, np.median(change), change.max()])
    return np.array(rows)


def most_bent(skeleton: Skeleton, clips: list[Path]) -> Motion:
    """Of each clip, the frame in which spine, shoulder, elbow, hip and knee have turned most in all."""
    joints = [INDEX[name] for name in ("lumbar", "thorax", "upper_arm.R", "forearm.R", "thigh.R", "shin.R")]
    frames = []
    for motion in (retarget_motion(read_bvh(clip), skeleton, 8) for clip in clips):
        turns = motion.rotation[:, joints] * motion.rotation[:, np.take(PARENTS, joints)]
        frame = turns.sum((1, 2, 3)).argmin()
        frames.append((motion.position[frame], motion.rotation[frame]))
    return Motion(1.0, *map(np.array, zip(*frames, strict=True)))


def print_fits(figures: dict[str, Figure]) -> None:
    print(
        "| Body | Height, m | Mass, kg | Muscle, L | Cover, mm | Outside | Overlap | Squareness | Seconds |"
    )
    print("|---" * 9 + "|")
    for name, figure in figures.items():
        start = time.process_time()
        body = fit_anatomy(figure)
        seconds = time.process_time() - start
        print(
            f"| {name} | {body.height:.2f} | {body.mass:.0f} | {muscle_volume(body.muscles) * 1000:.1f}",
            f"| {cover(body) * 1000:.1f} | {outside_share(body):.2%} | {overlap_share(body):.2%}",
            f"| {least_squareness(body.muscles):.2f} | {seconds:.1f} |",
            flush=True,
        )


def print_guides(figures: dict[str, Figure], clips: list[Path]) -> None:
    print("| Body | Over 1 mm deep | Over 3 mm deep | Outside | Inverted tets | Median volume error |")
    print("|---" * 6 + "|")
    for name, figure in figures.items():
        posing = fit_anatomy(figure), most_bent(figure.skeleton, clips)
        before, after = (guide_errors(*way).mean(0)[:5] for way in (posing, articulate(*posing)))
        print(f"| {name}", *(f"| {a:.2%} → {b:.2%}" for a, b in zip(before, after, strict=True)), "|")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.atlas.survey", description=__doc__)
    parser.add_argument("characters", type=Path, nargs="*")
    parser.add_argument("--clips", type=Path, nargs="+", help="measure the guides in these, and not the fits")
    options = parser.parse_args()
    figures = {path.stem: load_figure(path) for path in options.characters}
    if options.clips:
        print_guides(figures, options.clips)
    else:
        print_fits({"reference figure": reference_figure()} | figures)


if __name__ == "__main__":
    main()
