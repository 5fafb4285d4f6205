"""Fits the atlas to a character."""

import numpy as np

from rlmuscle.anatomy.atlas import load_atlas
from rlmuscle.anatomy.containment import press_inside
from rlmuscle.anatomy.envelope import Envelope
from rlmuscle.anatomy.filling import fill_out
from rlmuscle.anatomy.girth import estimate_fat, fit_girth, probe_skin
from rlmuscle.anatomy.proportions import fit_proportions, pair
from rlmuscle.anatomy.unfolding import unfolded
from rlmuscle.body import Body, Bones
from rlmuscle.skeleton import INDEX, Figure

_DENSITY = 1010.0  # kg/m3, of a whole body with air in its lungs


def fit_anatomy(figure: Figure) -> Body:
    """The atlas placed inside the figure's skin, in its rest pose."""
    atlas, envelope = load_atlas(), Envelope(figure)
    placed = fit_proportions(atlas, figure.skeleton)
    probe = probe_skin(placed, envelope)
    fat = estimate_fat(placed, probe)
    placed = press_inside(fill_out(fit_girth(placed, probe, fat), envelope, fat), envelope)
    muscles = tuple(map(unfolded, placed.muscles))
    return Body(figure, muscles, Bones(*placed.bones.subdivided()), _height(figure), _DENSITY * probe.volume)


def _height(figure: Figure) -> float:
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
