"""What the control and flesh stages hand on."""

from dataclasses import dataclass

from rlmuscle.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Activations:
    """The state of each line muscle at each frame, in the order of `Body.muscles`."""

    values: FloatArray  # (frames, muscles), 0 to 1
    lengthening: FloatArray  # (frames, muscles), m, of the whole path in the animator's pose, from rest
    velocity: FloatArray  # (frames, muscles), of the fibres, in optimal lengths a second
    rest_fibre_length: FloatArray  # (muscles,), in the rest pose, over the optimal length
    tendon_slack: FloatArray  # (muscles,), m
    optimal_length: FloatArray  # (muscles,), m
    tracking_error_deg: float = 0.0  # mean joint angle between the muscle-driven body and the animation
    reserve_share: float = 0.0  # share of joint torque that the muscles did not give
    pelvis_residual: float = 0.0  # RMS force that guides the pelvis, over body weight
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class MuscleSurface:
    """The outer faces of all muscles at rest, as one mesh."""

    names: tuple[str, ...]
    vertices: FloatArray  # (vertices, 3), m
    quads: IntArray  # (quads, 4), wound outwards
    muscle: IntArray  # (vertices,), index into `names`
    tendon: FloatArray  # (vertices,), 0 in the belly to 1 in the tendon
    weights: FloatArray  # (vertices, segments), how the skeleton carries each vertex


@dataclass(frozen=True)
class TetMesh:
    """The inside of all muscles at rest."""

    vertices: FloatArray  # (vertices, 3), m
    tets: IntArray  # (tets, 4), each of positive volume
    muscle: IntArray  # (tets,), index into `MuscleSurface.names`


@dataclass(frozen=True)
class Chunk:
    """The flesh over some consecutive frames."""

    first: int  # index of the first frame within the motion
    skin: FloatArray  # (frames, skin vertices, 3), m, to add to the rest shape ahead of skinning
    muscles: FloatArray  # (frames, muscle surface vertices, 3), m, posed
    volume_error_max: float  # of any muscle, as a share of its rest volume
    inverted_tets_max: int
    solve_seconds: float
    state: FloatArray | None = None  # (size,), float32, from which the solver can go on after the last frame
    interior: FloatArray | None = None  # (frames, vertices of the `TetMesh`, 3), m, posed; only if asked for
