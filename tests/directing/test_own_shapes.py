"""From a closed mesh to a volume with fibres."""

from dataclasses import replace

import igl
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from rlmuscle.anatomy.envelope import Envelope
from rlmuscle.anatomy.quality import jacobians, lattice_points, lattice_surface, tet_squareness
from rlmuscle.direction import OwnMuscle
from rlmuscle.errors import InputError
from rlmuscle.own.bones import likely_bones
from rlmuscle.own.shaping import shape_muscle
from rlmuscle.own.spindle import spindle
from rlmuscle.rig import map_rig
from rlmuscle.rig.rotations import unit

CELLS = (16, 6, 3)
DOWN = np.linspace([0, 0, 2], [0, 0, -2], 200)


def volume(vertices, triangles):
    return np.linalg.det((vertices - vertices.mean(axis=0))[triangles]).sum() / 6


def surface(muscle):
    return lattice_points(muscle.control, CELLS), lattice_surface(CELLS)


def distance(muscle, vertices, triangles):
    """The mean, m, from the muscle's surface to a mesh."""
    points, faces = surface(muscle)
    return np.sqrt(igl.point_mesh_squared_distance(points[np.unique(faces)], vertices, triangles)[0]).mean()


@pytest.mark.parametrize("name", ["gluteus_maximus_r", "long_head_of_biceps_brachii_r"])
def test_an_anatomist_s_mesh_becomes_a_volume_of_its_shape(data_dir, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with np.load(data_dir / "anatomy" / "meshes" / "muscles.npz") as meshes:
        vertices, triangles = meshes[f"{name}.v"].astype(float), meshes[f"{name}.f"].astype(np.int64)
    muscle = shape_muscle(OwnMuscle(name, "", "", vertices, triangles), DOWN)
    assert distance(muscle, vertices, triangles) < 0.002
    assert volume(*surface(muscle)) == pytest.approx(volume(vertices, triangles), rel=0.08)
    assert tet_squareness(muscle.control, CELLS).min() > 0.3
    assert muscle.origin.cord[-1, 2] > vertices[:, 2].max() - 0.04
    assert muscle.insertion.cord[-1, 2] < vertices[:, 2].min() + 0.03
    assert not list(tmp_path.iterdir())


def test_fibres_run_between_painted_ends_even_across_the_long_side():
    box = trimesh.creation.box([0.1, 0.03, 0.14]).subdivide().subdivide()
    box.unmerge_vertices()  # as a glTF file has it, and inside out
    ends = np.column_stack([box.vertices[:, 0] > 0.049, box.vertices[:, 0] < -0.049]).astype(float)
    mesh = OwnMuscle("slab", "", "", box.vertices + np.array([0, 0.1, 0]), box.faces[:, ::-1], ends)
    muscle = shape_muscle(mesh, DOWN)
    along, _, outward = unit(jacobians(muscle.control, (5, 5, 3))).reshape(-1, 3, 3).mean(axis=0)
    assert along[0] < -0.97
    assert outward[1] > 0.9  # away from the bone


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 2**31), st.booleans())
def test_a_spindle_keeps_the_shape_that_it_is_given(worm, seed, mirrored):
    random = np.random.default_rng(seed)
    made = spindle(worm, "back", "base", "tip", (0, 0, 1))
    stretch = Rotation.random(random_state=seed).as_matrix() * random.uniform(0.7, 1.4, 3)
    vertices = made.vertices @ stretch.T * (-1 if mirrored else 1)
    muscle = shape_muscle(replace(made, vertices=vertices), DOWN)
    assert distance(muscle, vertices, made.triangles) < 0.001
    assert tet_squareness(muscle.control, CELLS).min() > 0
    assert muscle.origin.cord[-1, 2] > muscle.insertion.cord[-1, 2] - 0.05


def test_a_spindle_lies_under_the_skin_on_the_side_asked_for(man):
    made = spindle(man, "thigh", "thigh.L", "shin.L", (0, -1, 0))
    assert volume(made.vertices, made.triangles) > 2e-4
    assert (Envelope(map_rig(man).figure).depth(made.vertices)[0] > 0).mean() > 0.97
    assert made.vertices[:, 1].mean() < man.armature.heads[man.armature.names.index("shin.L"), 1] - 0.02
    assert list(likely_bones(man, [made.vertices, made.vertices[:96]])) == [("thigh.L", "shin.L")] * 2


_BOX = trimesh.creation.box([0.05, 0.05, 0.2])
_PAIR = _BOX + _BOX.copy().apply_translation([0.1, 0, 0])


@pytest.mark.parametrize(
    ("vertices", "triangles", "ends", "message"),
    [
        (_BOX.vertices, _BOX.faces[1:], None, "not closed: 3 edges"),
        (_BOX.vertices * [1, 1e-4, 1], _BOX.faces, None, "is flat"),
        (_BOX.vertices * np.nan, _BOX.faces, None, "no usable faces"),
        (_PAIR.vertices, _PAIR.faces, None, "several pieces"),
        (_BOX.vertices, _BOX.faces, np.tile([1.0, 0.0], (8, 1)), "Paint both"),
        (_BOX.vertices, np.tile(_BOX.faces, (17_000, 1)), None, "limit is 200,000"),
    ],
)
def test_a_mesh_that_is_no_solid_is_refused(vertices, triangles, ends, message):
    with pytest.raises(InputError, match=f"'lump'.*{message}|{message}.*'lump'"):
        shape_muscle(OwnMuscle("lump", "", "", vertices, triangles, ends), DOWN)
