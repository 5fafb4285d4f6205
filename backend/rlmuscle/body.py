"""The anatomy of one character at rest: what the anatomy stage makes, and control and flesh read."""

from dataclasses import dataclass

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.skeleton import Figure


@dataclass(frozen=True)
class Attachment:
    """Where one end of a muscle is anchored, and the tendon that leads there from the volume."""

    segment: int  # the canonical segment that it pulls on
    cord: FloatArray  # (points, 3), m, from the middle of the volume's end face to the bone; may be 1 point
    weights: FloatArray | None = None  # (points, segments), how an articulated skeleton carries the cord


@dataclass(frozen=True)
class Muscle:
    """One muscle as a B-spline volume over the unit cube (see `rlmuscle.spline`).

    `u` runs with the fibres from origin to insertion, `v` across them, and `w` from the deep face to the
    face under the skin. The three are right-handed on both sides of the body, and the map never folds.
    """

    name: str  # `biceps_brachii_long.L`
    region: str  # leg, hip, trunk, back, shoulder, arm, forearm or neck
    control: FloatArray  # (nu, nv, nw, 3), m
    weights: FloatArray  # (nu, nv, nw, segments), how the skeleton carries each control point; sums to 1
    belly: tuple[float, float]  # the fleshy range of u; beyond it the volume is tendon
    origin: Attachment
    insertion: Attachment
    guides: FloatArray | None = None  # what `weights` become when the body is articulated


@dataclass(frozen=True)
class Bones:
    """The surfaces of all bones, each closed."""

    vertices: FloatArray  # (vertices, 3), m
    triangles: IntArray  # (triangles, 3)
    weights: FloatArray  # (vertices, segments)
    guides: FloatArray | None = None  # what `weights` become when the body is articulated; one row a bone


@dataclass(frozen=True)
class Body:
    figure: Figure
    muscles: tuple[Muscle, ...]
    bones: Bones
    height: float  # m, standing
    mass: float  # kg
    muscularity: float = 1.0  # the muscles' volume, over the reference figure's at this size
    body_fat: float = 15.0  # % of the mass
    strength: float = 1.0  # force for each kilogram, over that of the body that the skin suggests
