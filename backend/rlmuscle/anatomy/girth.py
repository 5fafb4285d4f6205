"""The second step of a fit: the anatomy grows or shrinks to lie just under the skin, or its fat."""

from collections.abc import Callable
from dataclasses import dataclass

import igl
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from rlmuscle.anatomy.atlas import Atlas, Cage, load_atlas
from rlmuscle.anatomy.envelope import Envelope
from rlmuscle.anatomy.proportions import EXTREMITIES, pair, size_against_atlas
from rlmuscle.anatomy.quality import face_sampler
from rlmuscle.anatomy.skinning import nearest_on_bone
from rlmuscle.anatomy.warp import spline_warp
from rlmuscle.arrays import FloatArray
from rlmuscle.rig.rotations import smoothstep, unit
from rlmuscle.skeleton import INDEX, PARENTS, SEGMENTS

# Lengths are metres on a body of the atlas's size.
SKIN = 0.003  # skin and fascia over a lean muscle
_DEEPEST_COVER = 0.016  # the most of the atlas's own fat that is taken away
_LEAN_GROWTH, _HEAVY_GROWTH = 0.07, 0.012  # how far flesh grows beyond the atlas's before the rest is fat
_HEAVY_FAT = 0.012  # the least fat anywhere on a heavy body
_LEAN_WAIST, _HEAVY_WAIST = 0.95, 1.4  # against the atlas's, on the same skeleton
_NIPPLE, _BUST = 0.095, (1.35, 1.265, 1.195)  # on the atlas: from the midline, and above, at and below it
_BUST_RISE = (0.004, 0.012)  # from a man's chest to a woman's
_FLATTER = 0.007  # a woman's pectorals, than the atlas's
_PATCH = 0.05  # the skin is fitted in patches of this size
_STEPS = 3


@dataclass(frozen=True)
class Probe:
    """Rays from the skeleton out through each vertex of the atlas's skin."""

    directions: FloatArray  # (vertices, 3)
    radii: FloatArray  # (vertices,), m from the skeleton to the atlas's skin
    excess: FloatArray  # (vertices,), m from the atlas's skin to the character's; filled in where unknown
    volume: float  # m3 within the character's skin
    waist: float  # its girth over the atlas's


def probe_skin(atlas: Atlas, envelope: Envelope) -> Probe:
    skin = atlas.skin
    origins = _ray_origins(atlas)
    radius, directions = np.linalg.norm(skin.vertices - origins, axis=1), unit(skin.vertices - origins)
    distance, hit_weights = envelope.first_hits(origins, directions)

    near = np.eye(len(SEGMENTS))
    near[range(1, len(SEGMENTS)), PARENTS[1:]] = near[PARENTS[1:], range(1, len(SEGMENTS))] = 1
    near[INDEX["pelvis"], INDEX["thorax"]] = near[INDEX["thorax"], INDEX["pelvis"]] = 1
    facing = (directions * igl.per_vertex_normals(skin.vertices, skin.triangles)).sum(1)
    to_face = directions @ atlas.skeleton.orientation[INDEX["head"], :, 1] < 0
    in_mouth = (skin.weights[:, INDEX["head"]] > 0.5) & to_face & (distance < 0.85 * radius)
    digits = skin.weights[:, pair("hand") + pair("toes")].sum(1) > 0.7  # their poses are unknown
    known = (((skin.weights @ near) * hit_weights).sum(1) > 0.4) & (facing > 0.3) & ~in_mouth & ~digits
    known &= (distance > 0.25 * radius) & (distance < 3.5 * radius)

    excess = _smoother(skin, known + 0.05 * digits + 1e-4, 0.05)(np.where(known, distance - radius, 0))
    excess = np.maximum(excess, -0.7 * radius)
    waist = 1 + np.median((excess / radius)[skin.weights[:, INDEX["lumbar"]] > 0.5])
    return Probe(
        directions,
        radius,
        excess,
        volume_within(skin, skin.vertices + excess[:, None] * directions),
        float(waist),
    )


def estimate_fat(atlas: Atlas, probe: Probe) -> FloatArray:
    """The thickness (vertices,), m, of the character's skin and fat together."""
    size, skin = size_against_atlas(atlas.skeleton), atlas.skin
    heavy = smoothstep(np.array(probe.waist), _LEAN_WAIST, _HEAVY_WAIST)
    growth = size * (_LEAN_GROWTH + heavy * (_HEAVY_GROWTH - _LEAN_GROWTH))
    flesh = probe.excess - heavy * _HEAVY_FAT * size
    flesh = np.where(flesh > 0, growth * np.tanh(flesh / growth), flesh)
    flesh -= _breasts(flesh, size)
    # Pockets and folds of cloth stand out from their surroundings.
    chest = skin.weights[:, INDEX["thorax"]]
    flesh = _lower_envelope(skin, flesh, (0.008 - 0.008 * chest) * size, probe.directions)
    return probe.excess - flesh + SKIN * size


def _breasts(flesh: FloatArray, size: float) -> FloatArray:
    """How much (vertices,), m, of the flesh is breast: a clear rise over the chest above and below it."""
    x, y, z = load_atlas().skin.vertices.T
    aside = np.abs(np.abs(x) - _NIPPLE)
    above, peak, below = (
        np.mean(flesh[(y < -0.02) & (aside < 0.03) & (np.abs(z - height) < 0.02)]) for height in _BUST
    )
    chest = np.interp(z, (_BUST[2], _BUST[0]), (below, above))
    within = (y < 0) * smoothstep(np.hypot(aside, z - _BUST[1]), 0.12, 0.08)
    clear = smoothstep(peak - (above + below) / 2, *(size * np.array(_BUST_RISE)))
    return clear * within * np.maximum(flesh - chest + _FLATTER * size, 0)


def fit_girth(atlas: Atlas, probe: Probe, fat: FloatArray) -> Atlas:
    """Moves muscles and bones by a flow of a few smooth steps, each too short to fold."""
    size, skin = size_against_atlas(atlas.skeleton), atlas.skin
    faces = [
        face_sampler(muscle.control.shape[:3]) @ muscle.control.reshape(-1, 3) for muscle in atlas.muscles
    ]
    flesh = np.vstack([*faces, atlas.bones.subdivided()[0]])
    cover = np.minimum(KDTree(flesh).query(skin.vertices)[0], _DEEPEST_COVER * size)
    cover = _lower_envelope(skin, cover, 0.002 * size)
    reach = probe.excess - fat + cover * (1 - skin.weights[:, EXTREMITIES].sum(1))

    patches = _patches()
    landmarks, step = patches @ skin.vertices, patches @ (reach[:, None] * probe.directions) / _STEPS
    points = atlas.points()[0]
    for _ in range(_STEPS):
        warp = spline_warp(landmarks, landmarks + step, slack=0.015 * size)
        points, landmarks = warp(points), warp(landmarks)
    return atlas.with_points(points)


def _ray_origins(atlas: Atlas) -> FloatArray:
    """For each skin vertex, the nearest point on the axes of its segments. The trunk's runs up its middle."""
    joints, tips = atlas.skeleton.joints.copy(), atlas.skeleton.tips.copy()
    hips, shoulders = joints[0].copy(), joints[pair("upper_arm")].mean(0)
    trunk = [INDEX[name] for name in ("pelvis", "lumbar", "thorax")]
    joints[trunk], tips[trunk] = hips, shoulders
    joints[[INDEX["neck"], *pair("clavicle")]] = shoulders
    tips[INDEX["head"]] = (joints[INDEX["head"]] + tips[INDEX["head"]]) / 2
    nearest = [nearest_on_bone(atlas.skin.vertices, *bone) for bone in zip(joints, tips, strict=True)]
    return np.einsum("vs,svi->vi", atlas.skin.weights, nearest)


def _smoother(skin: Cage, trust: FloatArray, stiffness: float) -> Callable[[FloatArray], FloatArray]:
    """Finds values that stay near the trusted ones and vary little from one vertex to the next."""
    edges = igl.adjacency_matrix(skin.triangles).astype(float)
    factors = splu((sparse.diags(trust) + stiffness * laplacian(edges)).tocsc())
    return lambda values: factors.solve(sparse.diags(trust) @ values)


def _lower_envelope(
    skin: Cage, values: FloatArray, tolerance: float | FloatArray, directions: FloatArray | None = None
) -> FloatArray:
    """The values without the peaks that rise more than `tolerance` over their neighbourhood.

    Given their `directions`, values that merely shift a whole limb to one side do not count as peaks.
    """
    smooth = _smoother(skin, np.ones(len(values)), 3.0)
    for _ in range(5):
        around = smooth(values)
        if directions is not None:
            around = np.maximum(around, (smooth(values[:, None] * directions) * directions).sum(1))
        values = np.minimum(values, around + tolerance)
    return values


def volume_within(skin: Cage, vertices: FloatArray) -> float:
    """m3, of the atlas's skin with its vertices moved."""
    fine, triangles, _ = Cage(vertices - vertices.mean(0), skin.triangles, skin.weights).subdivided()
    return float(np.linalg.det(fine[triangles]).sum() / 6)


def _patches() -> sparse.csr_array:
    """Averages (patches, vertices) over pieces of the atlas's skin, the same on both sides."""
    skin = load_atlas().skin
    x, y, z = skin.vertices.T
    cells = np.column_stack([np.sign(x) * np.ceil(np.abs(x) / _PATCH - 0.3), y // _PATCH, z // _PATCH])
    inner_leg = (z < 0.8) & (np.abs(x) < _PATCH)  # the two thighs are close, but go their own ways
    cells[inner_leg, 0] = np.sign(x[inner_leg])
    _, patch, counts = np.unique(cells.astype(int), axis=0, return_inverse=True, return_counts=True)
    return sparse.csr_array((1 / counts[patch.ravel()], (patch.ravel(), np.arange(len(x)))))
