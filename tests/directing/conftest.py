"""The atlas's own figure as a character, which needs no fitting, and a simple creature."""

import numpy as np
import pytest
import trimesh

from rlmuscle.anatomy import reference_figure
from rlmuscle.character import Armature, Character, Skin
from rlmuscle.skeleton import INDEX, PARENTS, SEGMENTS


def tube(start, end, radius, bones):
    """Vertices, triangles and bones of a closed cylinder, shared evenly among `bones` along its length."""
    mesh = trimesh.creation.cylinder(radius, segment=[start, end], sections=12).subdivide_to_size(
        1.2 * radius
    )
    along = (mesh.vertices - start) @ np.subtract(end, start) / np.sum(np.subtract(end, start) ** 2)
    return (
        mesh.vertices,
        mesh.faces,
        np.array(bones)[(along * len(bones)).astype(int).clip(0, len(bones) - 1)],
    )


@pytest.fixture(scope="package")
def man():
    """He has a tail of two bones."""
    figure = reference_figure()
    root = figure.skeleton.joints[0] + [0, 0.1, 0]
    joints = root + np.outer([0, 0.3, 0.6], [0, 1, 0])
    vertices, triangles, bones = tube(joints[0], joints[2], 0.04, [len(SEGMENTS), len(SEGMENTS) + 1])
    weights = np.vstack([np.pad(figure.weights, ((0, 0), (0, 2))), np.eye(len(SEGMENTS) + 2)[bones]])
    armature = Armature(
        (*SEGMENTS, "tail", "tail_tip"),
        np.array([*PARENTS, INDEX["pelvis"], len(SEGMENTS)]),
        np.vstack([figure.skeleton.joints, joints[:2]]),
        np.vstack([figure.skeleton.tips, joints[1:]]),
    )
    strongest = np.argsort(-weights, axis=1)[:, :4]
    weights = np.take_along_axis(weights, strongest, axis=1)
    skin = Skin(
        np.vstack([figure.vertices, vertices]),
        np.vstack([figure.triangles, triangles + len(figure.vertices)]),
        strongest,
        weights / weights.sum(axis=1, keepdims=True),
    )
    return Character(armature, skin)


@pytest.fixture(scope="package")
def worm():
    """A level cylinder along Y, 0.8 m long and 0.05 m in radius, on two bones."""
    joints = np.outer([0, 0.4, 0.8], [0, 1, 0]) + np.array([0, 0, 0.05])
    vertices, triangles, bones = tube(joints[0], joints[2], 0.05, [0, 1])
    skin = Skin(vertices, triangles, bones[:, None], np.ones((len(bones), 1)))
    return Character(Armature(("base", "tip"), np.array([-1, 0]), joints[:2], joints[1:]), skin)
