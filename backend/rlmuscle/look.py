"""What the flesh stage is told besides anatomy and motion: the animator's taste, and the rig's skinning."""

from dataclasses import dataclass

from rlmuscle.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Look:
    """Factors on the natural flesh, so 1 changes nothing. Each map has one for every skin vertex."""

    exaggeration: float = 1.0  # of how far working muscles show on the skin
    tone: float = 1.0  # of the muscles' resting tension
    jiggle: float = 1.0  # of the inertia of fat and muscle; 0 leaves none
    stiffness: float = 1.0  # of the passive tissues
    influence: FloatArray | None = None  # 0 to 1, of the whole correction
    fat: FloatArray | None = None  # of the fat's thickness, which hides muscle and swings
    sliding: FloatArray | None = None  # 0 where the skin sticks to the muscles, to 1 where it slides freely


NATURAL = Look()


@dataclass(frozen=True)
class Skinning:
    """How the rig itself poses the skin, at the body's size. The skin's correction goes ahead of it."""

    bones: IntArray  # (vertices, influences)
    weights: FloatArray  # (vertices, influences); a row sums to 1, or to 0 where no bone moves it
    transforms: FloatArray  # (frames, bones, 4, 4), each takes a point from rest to its posed place
    dual: FloatArray | None = None  # (vertices,), 0 where bones blend linearly, to 1 as dual quaternions
