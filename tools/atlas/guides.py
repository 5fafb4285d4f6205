"""Finds the weights with which the flesh's guides, unaided, keep clear of each other and inside the skin.

This is stochastic gradient descent: each step poses one body at random, and moves the weights along the
forces that its muscles would feel.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter1d
from tqdm import trange

from rlmuscle.anatomy.articulation import articulated_motion
from rlmuscle.anatomy.atlas import Atlas
from rlmuscle.anatomy.lattices import stacked, unstacked
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body, Muscle
from rlmuscle.rig.rotations import dot, norm
from tools.atlas.build import both_sides
from tools.atlas.carriers import MOST_CARRIERS, allowed, first_guides
from tools.atlas.forces import Specimen
from tools.atlas.poses import guided, posed, random_pose, transforms

STEPS = 640
_STRIDES = (0.004, 0.0002)  # m that a step may move a guide in a typical pose, at first and at last
_SHORTEST_LEVER = 0.02  # m
_MOMENTUM, _MEMORY = 0.85, 0.98
_FAINT = 0.25  # a gradient of this size, in the units of `Specimen.forces`, takes half a stride
_SINKING = 0.004  # m
_NUDGE = 1e-3
_UNUSED = 0.03  # a carrier whose weight never reaches this is dropped


def with_guides(atlas: Atlas, bodies: Sequence[Body], steps: int = STEPS) -> Atlas:
    """`bodies` are fits of this atlas."""
    muscles, bones, random = atlas.right_muscles, atlas.bone_surfaces(), np.random.default_rng(0)
    first = [first_guides(muscle, atlas, bones) for muscle in muscles]
    masks = allowed(muscles, first, bones)
    carriers = np.array([np.argsort(~mask.any((0, 1, 2)), kind="stable")[:MOST_CARRIERS] for mask in masks])
    columns = carriers.repeat([muscle.control.size // 3 for muscle in muscles], 0)
    weights, free = (np.take_along_axis(stacked(nets), columns, 1) for nets in (first, masks))
    latent = weights = _on_simplex(weights, free)

    specimens = [Specimen(body) for body in bodies]
    blur = sparse.csr_array(sparse.block_diag([_blur(muscle) for muscle in muscles]))
    mean, square, lever = np.zeros((3, *weights.shape))
    for step in trange(1, steps + 1, desc="guides", disable=None):
        specimen = specimens[step % len(specimens)]
        pull, reach = _pull(specimen, weights, carriers, random)
        pull = blur.T @ (pull * free)
        mean += (1 - _MOMENTUM) * (pull - mean)
        square += max(1 - _MEMORY, 1 / step) * (pull**2 - square)
        lever += (reach**2 - lever) / step
        stride = _STRIDES[1] + (_STRIDES[0] - _STRIDES[1]) * (1 - step / steps) * min(step / 15, 1)
        arm = blur @ np.sqrt(lever) + _SHORTEST_LEVER
        change = blur @ (mean / (np.sqrt(square) + _FAINT * arm)) * stride / arm
        # A weight may sink a little below nought, or noise alone would lift it from there.
        latent = np.maximum(latent + change, -_SINKING / arm)
        latent /= (free * np.maximum(latent, 0)).sum(1, keepdims=True)
        weights = _on_simplex(latent, free)

    used = [np.broadcast_to(net.max((0, 1, 2)) > _UNUSED, net.shape) for net in unstacked(weights, muscles)]
    guides = np.zeros((len(weights), first[0].shape[-1]))
    np.put_along_axis(guides, columns, _on_simplex(weights, stacked(used)), 1)
    nets = unstacked(guides, muscles)
    return replace(
        atlas, muscles=both_sides([replace(one, guides=net) for one, net in zip(muscles, nets, strict=True)])
    )


def _pull(
    specimen: Specimen, weights: FloatArray, carriers: FloatArray, random: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """In one random pose: the force on each weight, and how far (m) a unit of it moves its guide."""
    body, sampler, nodes = specimen.body, specimen.lattices.sampler, specimen.nodes
    motion = posed(body.figure.skeleton, [random_pose(random)])
    moves = transforms(*articulated_motion(body.figure.skeleton, body.bones, motion), 0)
    own = moves[carriers[specimen.lattices.muscle].T]
    blends = np.einsum("pk,kpc->pc", sampler @ weights, own)
    guides = guided(nodes, blends)
    slopes = np.stack([guided(nodes, blends + _NUDGE * (one - blends)) - guides for one in own], 1) / _NUDGE
    forces = specimen.forces(guides, moves)
    cover = sampler.sum(0)[:, None] + 1e-9
    return sampler.T @ dot(slopes, forces[:, None]), sampler.T @ norm(slopes) / cover


def _on_simplex(weights: FloatArray, free: FloatArray) -> FloatArray:
    weights = free * np.maximum(weights, 0)
    return weights / weights.sum(1, keepdims=True)


def _blur(muscle: Muscle) -> FloatArray:
    """Averages over neighbouring control points. The middle layer stays the mean of the other two."""
    u, v = (
        gaussian_filter1d(np.eye(count), 0.7, 0, mode="nearest", radius=2)
        for count in muscle.control.shape[:2]
    )
    w = np.linspace([0.8, 0, 0.2], [0.2, 0, 0.8], 3)
    return sparse.kron(u, np.kron(v, w), "csr")
