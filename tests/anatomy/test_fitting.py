"""Placing the atlas inside characters."""

import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rlmuscle.anatomy import fit_anatomy, reference_figure
from rlmuscle.anatomy.envelope import Envelope
from rlmuscle.anatomy.mirror import left_muscle
from rlmuscle.anatomy.quality import lattice_points, tet_squareness
from rlmuscle.anatomy.unfolding import unfolded
from rlmuscle.body import Body
from rlmuscle.errors import InputError
from rlmuscle.rig import map_rig
from rlmuscle.skeleton import Figure, Skeleton
from tests.rig.test_characters import load
from tools.atlas import survey

LEAN, HEAVY = "anny_lean_male_mixamo.glb", "anny_heavy_unreal.glb"


@cache
def reference_body() -> Body:
    return fit_anatomy(reference_figure())


@cache
def body_of(path: Path) -> Body:
    return fit_anatomy(map_rig(load(path)).figure)


def control_points(body: Body) -> np.ndarray:
    return np.vstack([muscle.control.reshape(-1, 3) for muscle in body.muscles])


def test_the_reference_figure_holds_its_muscles_just_under_the_skin() -> None:
    body = reference_body()
    assert survey.outside_share(body) < 0.005
    assert 0.001 < survey.cover(body) < 0.006
    assert body.height == pytest.approx(np.ptp(body.figure.vertices[:, 2]), abs=0.01)


def test_facing_size_and_seams_do_not_change_the_anatomy() -> None:
    figure, scale, shift = reference_figure(), 0.7, np.array([3.0, -2.0, 0.5])
    turn = Rotation.from_euler("z", 130, degrees=True).as_matrix()

    def moved(points: np.ndarray) -> np.ndarray:
        return scale * points @ turn.T + shift

    joints, tips, orientation = figure.skeleton.joints, figure.skeleton.tips, figure.skeleton.orientation
    corners = figure.triangles.ravel()  # every triangle gets vertices of its own
    other = fit_anatomy(
        Figure(
            Skeleton(moved(joints), moved(tips), turn @ orientation),
            moved(figure.vertices)[corners],
            np.arange(len(corners)).reshape(-1, 3),
            figure.weights[corners],
        )
    )
    assert np.abs(control_points(other) - moved(control_points(reference_body()))).max() < 0.001
    assert other.mass == pytest.approx(scale**3 * reference_body().mass, rel=0.01)


def test_a_skin_with_no_skinned_faces_is_refused() -> None:
    figure = reference_figure()
    with pytest.raises(InputError, match="Skin the body"):
        fit_anatomy(replace(figure, weights=0 * figure.weights))


def test_a_pinched_muscle_is_opened_by_a_small_change() -> None:
    muscle = next(muscle for muscle in reference_body().muscles if muscle.name == "soleus.L")
    control = muscle.control.copy()
    control[5:7, 2:4, -1] += 1.1 * (control[5:7, 2:4, 0] - control[5:7, 2:4, -1])
    opened = unfolded(replace(muscle, control=control)).control
    assert tet_squareness(control, (30, 10, 4)).min() < 0 < tet_squareness(opened, (30, 10, 4)).min()
    assert np.linalg.norm(opened - control, axis=-1).mean() < 0.002


@pytest.mark.parametrize("name", [LEAN, HEAVY, "anny_child.glb", "sintel_unreal.glb"])
def test_real_characters_hold_their_muscles_unfolded(data_dir: Path, name: str) -> None:
    body = body_of(data_dir / "characters" / name)
    assert survey.outside_share(body) < 0.005
    assert survey.least_squareness(body.muscles[::2]) > 0
    assert survey.overlap_share(body) < 0.002
    assert body.height == pytest.approx(np.ptp(body.figure.vertices[:, 2]), rel=0.03)


def test_a_symmetric_body_gets_symmetric_muscles(data_dir: Path) -> None:
    muscles = {muscle.name: muscle for muscle in body_of(data_dir / "characters" / LEAN).muscles}
    for image in (left_muscle(muscle) for name, muscle in muscles.items() if name.endswith(".R")):
        assert np.abs(image.control - muscles[image.name].control).max() < 1e-6, image.name


def test_a_heavy_body_gains_more_fat_than_muscle(data_dir: Path) -> None:
    lean, heavy = (body_of(data_dir / "characters" / name) for name in (LEAN, HEAVY))
    for body in (lean, heavy):
        enclosed = np.linalg.det(body.figure.vertices[body.figure.triangles]).sum() / 6
        assert body.mass == pytest.approx(1010 * enclosed, rel=0.05)
    muscle_gained = 1060 * (survey.muscle_volume(heavy.muscles) - survey.muscle_volume(lean.muscles))
    assert muscle_gained < 0.2 * (heavy.mass - lean.mass)
    assert survey.cover(lean) < 0.006 < survey.cover(heavy)


def test_breasts_are_fat(data_dir: Path) -> None:
    def depth(file: str) -> float:
        body = body_of(data_dir / "characters" / file)
        costal = next(muscle for muscle in body.muscles if muscle.name == "pectoralis_major_costal.L")
        return Envelope(body.figure).depth(lattice_points(costal.control, (6, 4, 1))[11:50:2])[0].max()

    assert depth(LEAN) < 0.01 and depth("anny_female_makehuman.glb") > 0.02


def test_fitting_needs_no_torch() -> None:
    code = "import sys, rlmuscle.anatomy; sys.exit('torch' in sys.modules)"
    backend = Path(__file__).parents[2] / "backend"
    assert subprocess.run([sys.executable, "-c", code], cwd=backend, check=False).returncode == 0
