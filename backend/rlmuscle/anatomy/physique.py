"""Measures how tall, fat and muscular a body is, and makes it more or less so within the same skin."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from rlmuscle.anatomy.atlas import Atlas, load_atlas, rooted
from rlmuscle.anatomy.girth import SKIN, Probe, volume_within
from rlmuscle.anatomy.proportions import EXTREMITIES, pair, size_against_atlas
from rlmuscle.anatomy.quality import lattice_points, lattice_surface
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Muscle
from rlmuscle.skeleton import INDEX, Figure

DENSITY = 1010.0  # kg/m3, of a whole body with air in its lungs
_FAT_DENSITY = 900.0  # kg/m3
_HIDDEN_FAT = 12.0  # % of the mass that no shape shows: in organs, marrow, muscle and skin
_FILLED = 1.36  # the muscles of the reference figure, filled out to its skin, over the atlas's
_DEEPEST_FAT = 0.4  # of the flesh's radius, the most that may be turned into fat
_THICKENING = (0.4, 1.5)  # beyond these, muscles would be slivers or would fold
_CELLS = (10, 6, 3)


def measure_height(figure: Figure) -> float:
    """From the soles to the crown, as if the legs were straight and upright."""
    joints, tips = figure.skeleton.joints, figure.skeleton.tips
    legs = pair("thigh") + pair("shin")
    ankle = []
    for foot in pair("foot"):
        skin = figure.vertices[
            np.intersect1d(figure.triangles, np.flatnonzero(figure.weights[:, foot] > 0.5))
        ]
        sole = np.vstack([skin, tips[foot]])
        ankle.append(np.max((joints[foot] - sole) @ figure.skeleton.orientation[foot, :, 2]))
    upper_body = np.linalg.norm(tips[INDEX["head"]] - joints[INDEX["pelvis"]])
    return float(np.mean(ankle) + np.linalg.norm(tips[legs] - joints[legs], axis=1).sum() / 2 + upper_body)


def measure_body_fat(atlas: Atlas, probe: Probe, fat: FloatArray) -> float:
    """% of the mass, for a thickness (vertices,), m, of skin and fat."""
    reach = probe.excess - _layer(atlas, fat)
    lean = volume_within(atlas.skin, atlas.skin.vertices + reach[:, None] * probe.directions)
    return _HIDDEN_FAT + 100 * _FAT_DENSITY * (probe.volume - lean) / (DENSITY * probe.volume)


def with_body_fat(atlas: Atlas, probe: Probe, fat: FloatArray, body_fat: float) -> FloatArray:
    """The thickness that comes nearest to `body_fat` %. Fat is gained most where the body is widest."""
    layer = _layer(atlas, fat)
    room = _DEEPEST_FAT * _fleshy(atlas) * np.maximum(probe.radii + probe.excess - fat, 0)

    def changed(amount: float) -> FloatArray:
        return fat + amount * (layer if amount < 0 else room)

    def surplus(amount: float) -> float:
        return measure_body_fat(atlas, probe, changed(amount)) - body_fat

    if surplus(-1.0) >= 0:
        return changed(-1.0)
    return changed(1.0 if surplus(1.0) <= 0 else brentq(surplus, -1.0, 1.0, xtol=1e-3))


def measure_muscularity(atlas: Atlas) -> float:
    """The muscles' volume, over the reference figure's at this size."""
    reference = _FILLED * _volume(load_atlas().muscles)
    return _volume(atlas.muscles) / (reference * size_against_atlas(atlas.skeleton) ** 3)


def thickened(atlas: Atlas, factor: float, sizes: Mapping[str, float]) -> Atlas:
    """Every muscle `factor` times as thick, and times its own size where that is given."""
    muscles = (thickened_muscle(muscle, factor * sizes.get(muscle.name, 1.0)) for muscle in atlas.muscles)
    return replace(atlas, muscles=tuple(muscles))


def thickened_muscle(muscle: Muscle, factor: float) -> Muscle:
    """The muscle `factor` times as thick, within limits, about its middle layer. Its ends stay put."""
    control = muscle.control.copy()
    belly = control[1:-1]
    belly += (np.clip(factor, *_THICKENING) - 1) * (belly - belly.mean(axis=2, keepdims=True))
    return rooted(replace(muscle, control=control))


def _fleshy(atlas: Atlas) -> FloatArray:
    """(vertices,): 0 on head, hands and feet, whose bulk may be hair or shoes, and 1 elsewhere."""
    return 1 - atlas.skin.weights[:, EXTREMITIES].sum(1)


def _layer(atlas: Atlas, fat: FloatArray) -> FloatArray:
    """(vertices,), m of fat without the skin."""
    return _fleshy(atlas) * np.maximum(fat - SKIN * size_against_atlas(atlas.skeleton), 0)


def _volume(muscles: Iterable[Muscle]) -> float:
    surface = lattice_surface(_CELLS)
    nodes = np.array([lattice_points(muscle.control, _CELLS) for muscle in muscles])
    return float(np.abs(np.linalg.det(nodes[:, surface]).sum(axis=1)).sum() / 6)
