"""Fits the atlas to a character."""

from rlmuscle.anatomy.atlas import load_atlas
from rlmuscle.anatomy.proportions import fit_proportions, stature
from rlmuscle.body import Body, Bones
from rlmuscle.skeleton import Figure


def fit_anatomy(figure: Figure) -> Body:
    """The atlas placed on the figure's skeleton, in its rest pose."""
    atlas = load_atlas()
    placed = fit_proportions(atlas, figure.skeleton)
    scale = stature(figure.skeleton) / stature(atlas.skeleton)
    height = scale * float(atlas.skin.vertices[:, 2].max())
    return Body(figure, placed.muscles, Bones(*placed.bones.subdivided()), height, 24.0 * height**2)
