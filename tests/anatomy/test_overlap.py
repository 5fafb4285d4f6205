"""Measuring overlap, and removing it."""

from dataclasses import replace

import igl
import numpy as np
from trimesh.creation import icosphere

from rlmuscle.anatomy.atlas import load_atlas
from rlmuscle.anatomy.lattices import Lattices, cell_counts, stacked
from rlmuscle.anatomy.overlap import depth_in_others, touches
from rlmuscle.anatomy.quality import tet_squareness
from rlmuscle.anatomy.separation import Separation
from rlmuscle.flesh import lattice
from rlmuscle.flesh.meshing import mesh_muscle

MUSCLES = {muscle.name: muscle for muscle in load_atlas().muscles}


def balls(centres, radii):
    ball = icosphere(3)
    shapes = [
        centre + radius * np.array(ball.vertices) for centre, radius in zip(centres, radii, strict=True)
    ]
    return igl.combine(shapes, [np.array(ball.faces)] * len(shapes))[:2]


def test_depth_in_random_balls_is_radius_less_distance():
    random = np.random.default_rng(0)
    centres, radii = random.uniform(0, 0.1, (6, 3)), random.uniform(0.02, 0.05, 6)
    vertices, triangles = balls(centres, radii)
    vertices = np.vstack([vertices, random.uniform(0, 0.1, (300, 3))])
    exact = (radii - np.linalg.norm(vertices[:, None] - centres, axis=2)).max(1).clip(0)
    assert np.mean(exact > 0.005) > 0.1
    np.testing.assert_allclose(depth_in_others(vertices, triangles), exact, atol=3e-4)
    assert not depth_in_others(vertices, triangles, np.zeros(len(vertices), int)).any()


def test_a_touch_leads_to_the_nearest_point():
    vertices, triangles = balls(np.array([(0, 0, 0), (0.07, 0, 0)]), (0.04, 0.04))
    found = touches(vertices, triangles, 0.005)
    assert -0.005 < found.depth.min() < 0 < found.depth.max()
    nearest = np.einsum("pk,pki->pi", found.shares, vertices[found.corners])
    np.testing.assert_allclose(
        vertices[found.vertex] + found.depth[:, None] * found.outward, nearest, atol=1e-6
    )


def test_the_lattices_are_the_flesh_s_own():
    for muscle in (MUSCLES["soleus.L"], MUSCLES["soleus.R"]):
        ours, tissue = (
            Lattices([muscle], np.array([(5, 3, 2)])),
            mesh_muscle(muscle, np.array((5, 3, 2)), 0.1),
        )
        ends = (ours.sampler @ stacked([muscle.control]))[ours.tets]
        theirs = lattice.tet_volumes(tissue.vertices[lattice.tets(tissue.shape, tissue.mirrored)])
        np.testing.assert_allclose(
            np.sort(np.linalg.det(ends[:, :, 1] - ends[:, :, 0])) / 6, np.sort(theirs, None)
        )


def test_a_muscle_driven_into_its_neighbour_and_bone_is_parted_from_them():
    outer, inner = MUSCLES["vastus_lateralis.R"], MUSCLES["vastus_intermedius.R"]
    muscles = [replace(outer, control=outer.control + np.array([0.005, 0, 0])), inner]
    separation = Separation(
        muscles, cell_counts(muscles, 5000), load_atlas().bones.subdivided()[:2], 1.0, 0.4
    )
    assert separation.touching().depth.max() > 0.004
    for _ in range(3):
        separation.improve(separation.touching(), 30)
    assert separation.touching().depth.max() < 0.0003
    assert min(tet_squareness(muscle.control, (20, 6, 3)).min() for muscle in separation.muscles) > 0.1
