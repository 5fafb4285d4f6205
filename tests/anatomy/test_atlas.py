"""The atlas that ships with the engine."""

import re
from itertools import pairwise
from pathlib import Path

import igl
import numpy as np
import pytest
from scipy.spatial import KDTree
from trimesh import Trimesh

from rlmuscle.anatomy import reference_figure
from rlmuscle.anatomy.atlas import load_atlas, save_atlas
from rlmuscle.anatomy.quality import jacobians, lattice_points, tet_squareness
from rlmuscle.anatomy.skinning import carry, nearest_on_bone
from rlmuscle.anatomy.volume import fit_volume
from rlmuscle.body import Muscle
from rlmuscle.skeleton import INDEX
from tools.atlas import poses, survey
from tools.atlas.belly import first_volume
from tools.atlas.catalogue import CATALOGUE
from tools.atlas.fidelity import errors, fit_error, load_sources
from tools.atlas.muscles import core_line

ATLAS = load_atlas()
MUSCLES = {muscle.name: muscle for muscle in ATLAS.muscles}
ENTRIES = {entry.name: (region, entry) for region, entries in CATALOGUE.items() for entry in entries}


def test_every_catalogued_muscle_is_there_on_both_sides() -> None:
    stems = [
        f"{name}_{part}".rstrip("_") for name, (_, entry) in ENTRIES.items() for part in entry.parts or [""]
    ]
    assert set(MUSCLES) == {f"{stem}.{side}" for stem in stems for side in "LR"}
    assert len(MUSCLES) == len(ATLAS.muscles) >= 200
    assert all(re.fullmatch(r"[a-z_]+\.[LR]", name) for name in MUSCLES)
    assert all((muscle.control[..., 0].mean() > 0) == name.endswith(".L") for name, muscle in MUSCLES.items())


def test_no_muscle_folds_or_gets_too_thin() -> None:
    assert survey.least_squareness(ATLAS.muscles) > 0.1
    for muscle in ATLAS.right_muscles:
        frames = jacobians(muscle.control, (40, 20, 5))
        assert np.linalg.det(frames).min() > 0, muscle.name
        assert np.linalg.norm(frames[..., 2, :], axis=-1).min() > 0.0018, muscle.name


def test_a_fold_is_noticed() -> None:
    control = MUSCLES["soleus.R"].control.copy()
    control[4:7, :, [0, -1]] = control[4:7, :, [-1, 0]]
    assert tet_squareness(control, (9, 3, 2)).min() < 0


def test_weights_share_each_point_among_its_own_side() -> None:
    left = [index for name, index in INDEX.items() if name.endswith(".L")]
    for muscle in ATLAS.right_muscles:
        assert muscle.weights.min() >= 0 and np.allclose(muscle.weights.sum(-1), 1), muscle.name
        assert not muscle.weights[..., left].any(), muscle.name


def test_tendons_lead_from_the_volume_to_the_named_bone() -> None:
    vertices, _, weights = ATLAS.bones.subdivided()
    trees = [KDTree(vertices[column > 0.1]) for column in weights.T]
    gaps = []
    for muscle in ATLAS.muscles:
        middles = lattice_points(muscle.control, (1, 2, 2))[[4, 13]]
        for end, middle in zip((muscle.origin, muscle.insertion), middles, strict=True):
            np.testing.assert_allclose(end.cord[0], middle, atol=1e-9)
            gaps.append(trees[end.segment].query(end.cord[-1])[0])
    # A few end on ligaments and fascia, which the atlas leaves out.
    assert np.quantile(gaps, 0.9) < 0.015 and max(gaps) < 0.04


@pytest.mark.parametrize(
    ("name", "joint", "least", "most"),
    [("rectus_femoris.R", "shin.R", 0.04, 0.055), ("soleus.L", "foot.L", 0.038, 0.06)],
)
def test_great_tendons_clear_their_joints(name: str, joint: str, least: float, most: float) -> None:
    cord, centre = MUSCLES[name].insertion.cord, ATLAS.skeleton.joints[INDEX[joint]]
    nearest = np.array([nearest_on_bone(centre, *piece) for piece in pairwise(cord)])
    assert least < np.linalg.norm(nearest - centre, axis=1).min() < most


@pytest.mark.parametrize("name", ["gluteus_maximus.R", "deltoid_lateral.L", "pectoralis_major_sternal.R"])
def test_fleshy_ends_ride_on_their_bones(name: str) -> None:
    muscle = MUSCLES[name]
    assert muscle.weights[0, ..., muscle.origin.segment].min() > 0.95
    assert muscle.weights[-1, ..., muscle.insertion.segment].min() > 0.95


@pytest.mark.parametrize(("name", "outward"), [("rectus_abdominis.L", -1), ("gluteus_maximus.R", 1)])
def test_w_runs_towards_the_skin(name: str, outward: int) -> None:
    control = MUSCLES[name].control
    assert outward * (control[:, :, -1, 1] - control[:, :, 0, 1]).mean() > 0.003


def test_the_obliques_leave_rectus_abdominis_in_view() -> None:
    def beside_navel(muscle: Muscle) -> np.ndarray:
        points = lattice_points(muscle.control, (30, 10, 1))
        return points[np.abs(points[:, 2] - 1.08) < 0.03, 0]

    edge = np.quantile(beside_navel(MUSCLES["rectus_abdominis.L"]), 0.7)
    assert beside_navel(MUSCLES["external_oblique_anterior.L"]).min() > edge


def test_skin_and_bones_are_closed_and_face_outwards() -> None:
    for cage in (ATLAS.skin, ATLAS.bones):
        mesh = Trimesh(*cage.subdivided()[:2], process=False)
        assert mesh.is_watertight and mesh.is_winding_consistent and mesh.volume > 0
        assert 10_000 < len(mesh.vertices) < 20_000


def test_the_reference_figure_lifts_its_arms_without_its_waist() -> None:
    figure = reference_figure()
    assert figure.vertices[:, 2].min() == pytest.approx(0, abs=1e-6)
    assert np.allclose(figure.weights.sum(1), 1)
    lifted = carry(
        figure.vertices,
        figure.weights,
        figure.skeleton.joints,
        poses.posed(figure.skeleton, [poses.OVERHEAD]).rotation[0],
    )
    waist = (np.abs(figure.vertices[:, 0]) < 0.2) & (np.abs(figure.vertices[:, 2] - 1.05) < 0.1)
    assert np.linalg.norm(lifted - figure.vertices, axis=1)[waist].max() < 0.01
    assert lifted[:, 2].max() > 2.0
    assert igl.vertex_components(figure.triangles).max() == 0


def test_the_file_holds_the_whole_atlas(tmp_path: Path) -> None:
    save_atlas(ATLAS, tmp_path / "atlas.npz")
    for saved, original in zip(load_atlas(tmp_path / "atlas.npz").points(), ATLAS.points(), strict=True):
        np.testing.assert_array_equal(saved, original)


@pytest.fixture(scope="module")
def shoulder(data_dir: Path):
    return load_sources(data_dir, {"infraspinatus", "deltoid_posterior", "teres_minor", "gluteus_medius"})


def test_the_shipped_muscles_follow_their_sources(shoulder) -> None:
    assert any(source.shared_surface.any() for source in shoulder[0])
    for name, (distance, volume) in errors(ATLAS, *shoulder).items():
        assert distance < 0.0015 and volume == pytest.approx(1, abs=0.1), name


def test_the_tool_fits_a_fan_without_folding_it(shoulder) -> None:
    source = next(source for source in shoulder[0] if source.entry.name == "infraspinatus")
    belly = source.belly
    first = first_volume(source.entry, belly, core_line("shoulder", source.entry, ATLAS.skeleton))
    control = fit_volume(first, belly.points, belly.normals, belly.volume, fan=True)
    before, after = (
        fit_error(lattice_points(net, (32, 16, 4)).reshape(33, 17, 5, 3), source) for net in (first, control)
    )
    assert after[0] < 0.0015 < before[0]
    assert after[1] == pytest.approx(1, abs=0.1)
    assert tet_squareness(control, (50, 14, 8)).min() > 0.2
