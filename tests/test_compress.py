"""Shape-key compression keeps every vertex near the simulation."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rlmuscle import compress
from rlmuscle.basis import fit_basis
from rlmuscle.body import Body, Bones
from rlmuscle.carrying import BoneMotion, carried_weights
from rlmuscle.character import Animation
from rlmuscle.results import Chunk, MuscleSurface
from rlmuscle.settings import Settings
from rlmuscle.skeleton import Figure, Motion, Skeleton
from rlmuscle.tiers import fit_tiers
from rlmuscle.wire import Job, Tiers

HALF_MILLIMETRE = 0.5e-3


def played(basis):
    if not isinstance(basis, Tiers):
        return np.einsum("fs,svc->fvc", basis.weights, basis.shapes)
    frames = np.zeros((len(basis.depth), len(basis.weights), 3))
    rows = sum(
        np.einsum("frs,rsc->rfc", (scales * half(basis.weights))[:, basis.tier], half(basis.shapes))
        for scales, half in zip(basis.scales, (np.copy, lambda packed: packed - packed.round()), strict=True)
    )
    np.add.at(frames, np.repeat(np.arange(len(basis.depth)), basis.depth), rows)
    return frames.swapaxes(0, 1)


def worst(a, b):
    return np.linalg.norm(a - b, axis=-1).max()


def test_five_modes_take_five_shapes_and_an_offset():
    random = np.random.default_rng(0)
    frames = np.einsum("fs,svc->fvc", random.normal(size=(60, 5)), random.normal(0, 0.01, (5, 2500, 3)))
    basis = fit_basis(frames.astype(np.float32))
    assert len(basis.shapes) == 6
    assert worst(played(basis), frames) < 1e-6
    assert basis.weights.min() >= 0 and basis.weights.max() <= 1


@pytest.mark.parametrize("count", [1, 2, 40, 64])
def test_noise_and_a_lone_twitch_are_kept_and_still_vertices_stay_still(count):
    frames = np.random.default_rng(1).normal(0, 3e-4, (count, 4500, 3)).astype(np.float32)
    frames[-1, 1401] += 0.002
    frames[:, :100] = 0
    basis = fit_basis(frames)
    assert worst(played(basis), frames) <= HALF_MILLIMETRE
    assert not basis.shapes[:, :100].any()


@pytest.mark.parametrize(("size", "rows"), [(0.0, 0), (0.01, 2), (3.0, 4)])
def test_shapes_are_packed_in_pairs_unless_that_costs_too_much_precision(size, rows):
    random = np.random.default_rng(5)
    frames = np.einsum(
        "fs,svc->fvc",
        random.normal(size=(60, 11)) * 0.7 ** np.arange(11),
        random.normal(0, size, (11, 90, 3)),
    )
    tiers = fit_tiers(frames.astype(np.float32), HALF_MILLIMETRE)
    assert set(tiers.depth) == {rows} and worst(played(tiers), frames) <= HALF_MILLIMETRE


def test_a_mesh_that_never_moves_gets_no_shapes():
    assert len(fit_basis(np.zeros((5, 10, 3), np.float32)).shapes) == 0


def shot(frames):
    """A job with two skin meshes, its chunks, and a function that skins the muscles."""
    random = np.random.default_rng(2)
    transforms = np.tile(np.eye(4), (frames, 3, 1, 1))
    turns = Rotation.from_rotvec(random.normal(0, 0.5, (frames * 3, 3)))
    transforms[..., :3, :3] = turns.as_matrix().reshape(frames, 3, 3, 3)
    transforms[..., :3, 3] = random.normal(size=(frames, 3, 3))
    carriers, weights = np.array([2, 0]), random.dirichlet([1, 1], 50)
    surface = MuscleSurface((), random.normal(0, 0.3, (50, 3)), None, np.arange(50) % 3, None, weights)

    def skinned(corrections):
        blend = np.einsum("vs,fsij->fvij", weights, transforms[:, carriers, :3])
        return np.einsum("fvij,fvj->fvi", blend[..., :3], surface.vertices + corrections) + blend[..., 3]

    skin = random.normal(0, 0.004, (frames, 30, 3))
    muscles = skinned(np.zeros((frames, 50, 3))) + random.normal(0, 0.004, (frames, 50, 3))
    chunks = [Chunk(f, skin[f : f + 7], muscles[f : f + 7], 0.0, 0, 0.0) for f in range(0, frames, 7)]
    job = Job(None, Animation(24.0, transforms), Settings(), (20, 10))
    return compress.compress(chunks, job, surface, carriers), skin, muscles, skinned


def test_a_long_shot_plays_back_window_by_window():
    stream, skin, muscles, skinned = shot(2 * compress.WINDOW_FRAMES + 9)
    windows = list(stream)
    lengths = [len(window.muscles.weights) for window in windows]
    assert len(windows) == 3
    assert [window.first for window in windows] == [0, *np.cumsum(lengths[:-1])]
    skins = [np.concatenate([played(basis) for basis in window.skins], axis=1) for window in windows]
    assert worst(np.concatenate(skins), skin) <= HALF_MILLIMETRE
    assert worst(skinned(np.concatenate([played(w.muscles) for w in windows])), muscles) <= HALF_MILLIMETRE


def test_a_diverged_solve_is_never_baked():
    stream, skin, _, _ = shot(10)
    skin[4, 3] = np.nan
    with pytest.raises(FloatingPointError, match="4 frames"):
        list(stream)


def test_fewer_shapes_than_principal_components_need():
    """Each vertex has a bump in time, of its own place and height, as muscles have."""
    random = np.random.default_rng(3)
    time = np.linspace(0, 1, 120)[:, None, None]
    frames = (
        random.lognormal(-6, 0.8, (800, 1))
        * np.exp(-np.abs(time - random.random((800, 1))) / 0.05)
        * [1, 0.5, 0]
    )
    basis = fit_basis(frames.astype(np.float32))
    assert worst(played(basis), frames) <= HALF_MILLIMETRE
    centred = (frames - frames.mean(axis=0)).reshape(120, -1)
    modes = np.linalg.svd(centred, full_matrices=False)[0][:, : len(basis.shapes) * 5 // 4]
    assert (
        worst((modes @ modes.T @ centred).reshape(frames.shape), centred.reshape(frames.shape))
        > HALF_MILLIMETRE
    )


def test_a_kneecap_moves_on_the_bone_that_carries_it():
    random = np.random.default_rng(4)
    joints, vertices, weights = (
        random.normal(size=(3, 3)),
        random.normal(size=(6, 3)),
        np.eye(3)[[0, 1, 1, 2, 2, 2]],
    )
    skeleton = Skeleton(joints, joints, None, names=("thigh", "shin", "kneecap"), parents=(-1, 0, 1))
    motion = Motion(24, random.normal(size=(4, 3, 3)), Rotation.random(12, 0).as_matrix().reshape(4, 3, 3, 3))
    body = Body(Figure(skeleton, None, None, None), (), Bones(vertices, None, weights), 1.8, 70)

    def posed(points, segments):
        turned = np.einsum("fvij,fvj->fvi", motion.rotation[:, segments], points - joints[segments])
        return motion.position[:, segments] + turned

    shifts, pieces = BoneMotion(body, motion, 2, scale=2.0)(slice(0, 4))
    carriers = carried_weights(weights, skeleton, 2).argmax(axis=1)
    assert [piece.tolist() for piece in pieces] == [[3, 4, 5]]
    assert (
        worst(posed(vertices + 2 * shifts, carriers), posed(vertices[None].repeat(4, 0), weights.argmax(1)))
        < 1e-5
    )
