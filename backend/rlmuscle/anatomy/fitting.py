"""Fits the atlas to a character."""

from collections.abc import Mapping

from rlmuscle.anatomy import physique
from rlmuscle.anatomy.atlas import load_atlas
from rlmuscle.anatomy.containment import press_inside
from rlmuscle.anatomy.envelope import Envelope
from rlmuscle.anatomy.filling import fill_out
from rlmuscle.anatomy.girth import estimate_fat, fit_girth, probe_skin
from rlmuscle.anatomy.proportions import fit_proportions
from rlmuscle.anatomy.settling import settled
from rlmuscle.body import Body
from rlmuscle.skeleton import Figure


def measure_mass(figure: Figure) -> float:
    """kg, as `fit_anatomy` estimates it."""
    placed = fit_proportions(load_atlas(), figure.skeleton)
    return physique.DENSITY * probe_skin(placed, Envelope(figure)).volume


def fit_anatomy(
    figure: Figure,
    *,
    mass: float | None = None,
    muscularity: float | None = None,
    body_fat: float | None = None,
    sizes: Mapping[str, float] | None = None,
) -> Body:
    """The atlas placed inside the figure's skin, in its rest pose. What is not given is estimated.

    `sizes` are factors on the thickness of named muscles.
    """
    atlas, envelope = load_atlas(), Envelope(figure)
    placed = fit_proportions(atlas, figure.skeleton)
    probe = probe_skin(placed, envelope)
    fat = estimate_fat(placed, probe)
    seen_mass, seen_fat = physique.DENSITY * probe.volume, physique.measure_body_fat(placed, probe, fat)
    if body_fat is not None:
        fat = physique.with_body_fat(placed, probe, fat, body_fat)
    placed = fill_out(fit_girth(placed, probe, fat), envelope, fat)
    seen_muscularity = physique.measure_muscularity(placed)
    if muscularity is not None or sizes:
        placed = physique.thickened(placed, (muscularity or seen_muscularity) / seen_muscularity, sizes or {})
    placed = settled(press_inside(placed, envelope), figure, envelope)

    mass, muscularity, body_fat = mass or seen_mass, muscularity or seen_muscularity, body_fat or seen_fat
    lean = (100 - body_fat) / (100 - seen_fat)
    return Body(
        figure,
        placed.muscles,
        placed.bone_surfaces(),
        physique.measure_height(figure),
        mass,
        muscularity,
        body_fat,
        strength=lean * (muscularity / seen_muscularity) * (seen_mass / mass),
    )
