"""The source meshes, and the skeleton measured from their bones."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from trimesh import Trimesh

from rlmuscle.anatomy.mirror import MIRROR
from rlmuscle.arrays import FloatArray
from rlmuscle.rig.rotations import swing
from rlmuscle.skeleton import INDEX, SEGMENTS, Skeleton

Meshes = dict[str, Trimesh]
_MIDLINE = -0.0006  # m; the plane that the source's two sides mirror in


def load_meshes(data_dir: Path, *files: str) -> Meshes:
    """The named meshes of some files in `anatomy/meshes`, centred on X = 0."""
    meshes = {}
    for file in files:
        with np.load(data_dir / "anatomy" / "meshes" / f"{file}.npz") as arrays:
            for name in (key[:-2] for key in arrays if key.endswith(".v")):
                vertices = arrays[f"{name}.v"] - np.array([_MIDLINE, 0, 0])
                meshes[name] = Trimesh(vertices, arrays[f"{name}.f"], process=False)
    return meshes


def measure_skeleton(bones: Meshes) -> Skeleton:
    """Joint centres from the shapes of the right side's bones, mirrored to the left."""

    def end(bone: str, direction: tuple[float, float, float], depth: float) -> FloatArray:
        points = np.asarray(bones[bone].vertices)
        reach = points @ direction / np.linalg.norm(direction)
        return points[reach > reach.max() - depth]

    def middle(points: FloatArray) -> FloatArray:
        return (points.min(0) + points.max(0)) / 2

    def disc(upper: str, lower: str) -> FloatArray:
        bodies = [middle(end(f"{name}_vertebra", (0, -1, 0), 0.025)) for name in (upper, lower)]
        return np.mean(bodies, 0) * (0, 1, 1)

    hip = _sphere_centre(end("femur_r", (1, 0, 1), 0.025))
    knee = middle(end("femur_r", (0, 0, -1), 0.04)) + np.array([0, 0.005, 0])  # the condyles curve behind
    ball = np.mean([middle(end(f"{n}_metatarsal_bone_r", (0, -1, 0), 0.015)) for n in ("first", "third")], 0)
    skull_base = middle(end("atlas", (0, 0, 1), 0.01)) * (0, 1, 1)
    chains = {
        ("pelvis", "lumbar", "thorax", "neck", "head"): (
            hip * (0, 1, 1),
            disc("fourth_lumbar", "fifth_lumbar"),
            disc("eleventh_thoracic", "twelfth_thoracic"),
            disc("seventh_cervical", "first_thoracic"),
            skull_base,
            np.array([0, skull_base[1], bones["parietal_bone_r"].bounds[1, 2] + 0.005]),
        ),
        ("clavicle.R", "upper_arm.R", "forearm.R", "hand.R"): (
            middle(end("clavicle_r", (1, 0, 0), 0.015)),
            _sphere_centre(end("humerus_r", (1, 0.5, 1), 0.02)),
            middle(end("humerus_r", (0, 0, -1), 0.024)),
            middle(bones["lunate_r"].vertices),
            middle(end("third_metacarpal_bone_r", (0, 0, -1), 0.012)),
        ),
        ("thigh.R", "shin.R", "foot.R", "toes.R"): (
            hip,
            knee,
            middle(end("talus_r", (0, 0, 1), 0.022)),
            ball,
            middle(end("distal_phalanx_of_second_toe_r", (0, -1, 0), 0.003)),
        ),
    }
    joints, tips = np.zeros((2, len(SEGMENTS), 3))
    orientation = np.tile(np.eye(3), (len(SEGMENTS), 1, 1))
    for names, points in chains.items():
        for name, joint, tip in zip(names, points, points[1:], strict=False):
            right, left = INDEX[name], INDEX[name.replace(".R", ".L")]
            joints[right], tips[right] = joint, tip
            if name.startswith(("upper_arm", "forearm", "hand", "thigh", "shin")):
                orientation[right] = swing(np.array([0.0, 0.0, -1.0]), tip - joint)
            elif name.startswith(("foot", "toes")):
                forward = ball - points[2]
                orientation[right] = Rotation.from_euler("z", np.arctan2(forward[0], -forward[1])).as_matrix()
            joints[left], tips[left] = joint * MIRROR, tip * MIRROR
            orientation[left] = orientation[right] * np.outer(MIRROR, MIRROR)
    return Skeleton(joints, tips, orientation)


def _sphere_centre(points: FloatArray) -> FloatArray:
    system = np.column_stack([2 * points, np.ones(len(points))])
    return np.linalg.lstsq(system, (points**2).sum(1), rcond=None)[0][:3]
