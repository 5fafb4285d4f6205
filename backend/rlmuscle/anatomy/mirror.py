"""Reflection from the body's right side to its left."""

from dataclasses import replace

import numpy as np

from rlmuscle.body import Attachment, Muscle
from rlmuscle.skeleton import INDEX, SEGMENTS

MIRROR = np.array([-1.0, 1.0, 1.0])
OPPOSITE = np.array([INDEX[name.translate(str.maketrans("LR", "RL"))] for name in SEGMENTS])


def left_muscle(right: Muscle) -> Muscle:
    """The mirror image of a right muscle. Its `v` is reversed, which keeps the volume right-handed."""

    def reflect(end: Attachment) -> Attachment:
        return Attachment(int(OPPOSITE[end.segment]), end.cord * MIRROR)

    return replace(
        right,
        name=right.name.removesuffix(".R") + ".L",
        control=right.control[:, ::-1] * MIRROR,
        weights=np.ascontiguousarray(right.weights[:, ::-1][..., OPPOSITE]),
        origin=reflect(right.origin),
        insertion=reflect(right.insertion),
    )
