"""From a catalogue entry to the atlas's right-side muscles."""

from collections.abc import Iterator

import numpy as np

from rlmuscle.anatomy.atlas import Cage
from rlmuscle.anatomy.quality import jacobians
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Attachment, Muscle
from rlmuscle.skeleton import INDEX, Skeleton, sided
from rlmuscle.spline import basis
from tools.atlas.belly import Belly
from tools.atlas.catalogue import Entry
from tools.atlas.cords import trace_cords
from tools.atlas.sources import Meshes
from tools.atlas.weights import muscle_weights


def core_line(region: str, entry: Entry, skeleton: Skeleton) -> FloatArray:
    """Points (n, 3) along the bones that a muscle lies around, which tell its deep face from its outer."""
    names: tuple[str, ...] = ("pelvis", "lumbar", "thorax", "neck")
    if region in ("leg", "hip"):
        names = ("thigh.R", "shin.R")
    elif region in ("arm", "forearm") or entry.name.startswith("deltoid"):
        names = ("upper_arm.R", "forearm.R")
    return np.concatenate(
        [np.linspace(skeleton.joints[INDEX[n]], skeleton.tips[INDEX[n]], 50) for n in names]
    )


def finish_muscles(
    region: str,
    entry: Entry,
    belly: Belly,
    whole: FloatArray,
    meshes: Meshes,
    skeleton: Skeleton,
    bones: Cage,
) -> Iterator[Muscle]:
    """Gives a fitted volume its tendons and weights, and cuts it into the entry's parts."""
    segments = [INDEX[sided(name, "R")] for name in (entry.origin, entry.insertion)]

    def attachments(control: FloatArray) -> list[Attachment]:
        return list(map(Attachment, segments, trace_cords(entry, belly, control, meshes)))

    origin, insertion = attachments(whole)
    weights = muscle_weights(whole, origin, insertion, skeleton, bones)
    if not entry.parts:
        yield Muscle(f"{entry.name}.R", region, whole, weights, _fleshy_range(whole), origin, insertion)
        return
    first_column = np.array(entry.guide)[:, 0].mean(0) / 1000
    flipped = np.linalg.norm(whole[:, [0, -1]].mean((0, 2)) - first_column, axis=1).argmin()
    for index, part in enumerate(entry.parts[::-1] if flipped else entry.parts):
        control, share = (_strip(net, index, len(entry.parts)) for net in (whole, weights))
        share = np.maximum(share, 0) / np.maximum(share, 0).sum(-1, keepdims=True)
        yield Muscle(
            f"{entry.name}_{part}.R", region, control, share, _fleshy_range(control), *attachments(control)
        )


def _strip(net: FloatArray, index: int, strips: int) -> FloatArray:
    """The control net of one of several equal strips side by side in v."""
    at = np.linspace(0, 1, 40)
    count = net.shape[1] // strips + 3
    refit = np.linalg.pinv(basis(count, at)) @ basis(net.shape[1], (index + at) / strips)
    return np.einsum("ab,ubwc->uawc", refit, net)


def _fleshy_range(control: FloatArray) -> tuple[float, float]:
    """The range of u where the cross-section is over a third of the greatest; each end keeps a tendon."""
    frames = jacobians(control, (51, 9, 3))
    area = (np.linalg.det(frames) / np.linalg.norm(frames[..., 0, :], axis=-1)).mean((1, 2))
    fleshy = np.linspace(0, 1, len(area))[area > area.max() / 3]
    return float(np.clip(fleshy[0], 0.06, 0.15)), float(np.clip(fleshy[-1], 0.85, 0.94))
