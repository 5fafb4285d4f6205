"""Height, mass, muscularity and body fat: their estimates, and what setting them does."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree

from rlmuscle.anatomy import fit_anatomy, reference_figure
from rlmuscle.anatomy.envelope import Envelope
from rlmuscle.anatomy.quality import jacobians, lattice_points, tet_squareness
from rlmuscle.body import Body
from rlmuscle.character import Animation
from rlmuscle.pipeline import simulate
from rlmuscle.rig import map_rig, read_bvh, retarget
from rlmuscle.settings import Settings
from tests.anatomy.test_fitting import HEAVY, LEAN, body_of, reference_body
from tests.rig.test_characters import load
from tools.atlas import survey


def volume(body: Body) -> float:
    return sum(np.linalg.det(jacobians(muscle.control, (9, 5, 3))).mean() for muscle in body.muscles)


def depths(body: Body) -> np.ndarray:
    points = np.vstack([lattice_points(muscle.control, (8, 4, 1)) for muscle in body.muscles])
    return Envelope(body.figure).depth(points)[0]


def assert_sound(body: Body) -> None:
    assert survey.overlap_share(body) < 0.005
    assert np.mean(depths(body) < 0) < 0.005
    assert min(tet_squareness(muscle.control, (8, 4, 2)).min() for muscle in body.muscles) > 0


def test_a_heavy_body_is_fat_and_not_muscular(data_dir: Path) -> None:
    lean, heavy = (body_of(data_dir / "characters" / file) for file in (LEAN, HEAVY))
    assert lean.body_fat < 18 and 30 < heavy.body_fat < 50
    assert heavy.muscularity < 1.15
    assert reference_body().muscularity == pytest.approx(1, abs=0.02)
    assert lean.strength == heavy.strength == 1


@pytest.mark.parametrize(("muscularity", "least", "most"), [(0.6, 0.55, 0.75), (1.4, 1.15, 1.45)])
def test_muscularity_sets_bulk_and_strength(muscularity: float, least: float, most: float) -> None:
    body = fit_anatomy(reference_figure(), muscularity=muscularity)
    assert least < volume(body) / volume(reference_body()) < most
    assert body.strength == pytest.approx(muscularity, rel=0.02)
    assert_sound(body)


def test_one_muscle_can_be_resized() -> None:
    name = "gastrocnemius_medialis.L"
    body = fit_anatomy(reference_figure(), sizes={name: 0.6})
    ratios = {
        ours.name: volume(replace(body, muscles=(ours,))) / volume(replace(body, muscles=(usual,)))
        for ours, usual in zip(body.muscles, reference_body().muscles, strict=True)
    }
    assert 0.55 < ratios.pop(name) < 0.72
    assert min(ratios.values()) > 0.9


def test_body_fat_buries_the_muscles_and_its_loss_brings_them_up(data_dir: Path) -> None:
    lean, fat = reference_body(), fit_anatomy(reference_figure(), body_fat=35)
    assert np.percentile(depths(fat), 5) > np.percentile(depths(lean), 5) + 0.004
    assert 0.6 < volume(fat) / volume(lean) < 0.85 and fat.strength < 0.8
    assert_sound(fat)
    heavy = body_of(data_dir / "characters" / HEAVY)
    strongman = fit_anatomy(heavy.figure, body_fat=20)
    assert volume(strongman) > 1.2 * volume(heavy)
    assert_sound(strongman)


@cache
def lifted(data_dir: Path, size: float = 1.0, **settings: float):
    """A few frames of a lift by the lean body, modelled at `size` times its own."""
    character = load(data_dir / "characters" / LEAN)
    clip = read_bvh(data_dir / "motions" / "accad_Female1_A06_LiftBox.bvh")
    transforms = retarget(clip, character, map_rig(character), 24).transforms[140:146].copy()
    transforms[..., :3, 3] *= size
    bones, skin = character.armature, character.skin
    character = replace(
        character,
        armature=replace(bones, heads=size * bones.heads, tails=size * bones.tails),
        skin=replace(skin, vertices=size * skin.vertices),
    )
    return simulate(character, Animation(24, transforms), Settings("draft", "cpu", **settings))


def test_height_gives_a_giant_model_the_physics_of_its_real_size(data_dir: Path) -> None:
    true = lifted(data_dir)
    giant = lifted(data_dir, 100.0, height=true.body.height)
    assert giant.report()["mass"] == pytest.approx(true.body.mass, rel=0.01)
    assert np.abs(giant.activations.values - true.activations.values).mean() < 0.002
    small, large = next(true.chunks()), next(giant.chunks())
    assert np.percentile(np.abs(large.skin / 100 - small.skin), 99) < 0.0005
    assert np.percentile(KDTree(small.muscles[-1]).query(large.muscles[-1] / 100)[0], 95) < 0.002
    np.testing.assert_allclose(giant.bones.vertices / 100, true.bones.vertices, atol=0.002)


def test_a_heavier_body_works_the_same_muscles_harder(data_dir: Path) -> None:
    usual = lifted(data_dir)
    heavy = lifted(data_dir, mass=1.5 * usual.body.mass)
    assert 1.3 < heavy.activations.values.mean() / usual.activations.values.mean() < 1.6
