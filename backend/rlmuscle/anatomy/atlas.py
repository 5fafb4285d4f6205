"""The atlas: one fitted body in an A pose, and its file. `tools/atlas` builds it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import igl
import numpy as np
from numpy.typing import NDArray

from rlmuscle.anatomy.mirror import left_muscle
from rlmuscle.anatomy.segments import ALL_SEGMENTS
from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Attachment, Bones, Muscle
from rlmuscle.skeleton import SEGMENTS, Figure, Skeleton
from rlmuscle.spline import basis

ATLAS_FILE = Path(__file__).with_name("atlas.npz")


@dataclass(frozen=True)
class Cage:
    """The control mesh of a closed Loop subdivision surface."""

    vertices: FloatArray  # (vertices, 3), m
    triangles: IntArray  # (triangles, 3)
    weights: FloatArray  # (vertices, segments)
    guides: FloatArray | None = None  # (vertices, all segments), as in `Bones`

    def subdivided(self) -> tuple[FloatArray, IntArray, FloatArray]:
        """Vertices, triangles and weights of the surface. The cage's own vertices come first."""
        refine, triangles = igl.loop_matrix(self.triangles)
        return refine @ self.vertices, triangles, refine @ self.weights


@dataclass(frozen=True)
class Atlas:
    skeleton: Skeleton
    muscles: tuple[Muscle, ...]  # both sides
    bones: Cage
    skin: Cage

    @property
    def right_muscles(self) -> list[Muscle]:
        return [muscle for muscle in self.muscles if muscle.name.endswith(".R")]

    def bone_surfaces(self) -> Bones:
        refine = igl.loop_matrix(self.bones.triangles)[0]
        return Bones(
            *self.bones.subdivided(), None if self.bones.guides is None else refine @ self.bones.guides
        )

    def points(self) -> tuple[FloatArray, FloatArray]:
        """All points (n, 3) that define the shapes, the skin's first, and their weights (n, segments)."""
        points, weights = [self.skin.vertices, self.bones.vertices], [self.skin.weights, self.bones.weights]
        for muscle in self.muscles:
            points += [muscle.control.reshape(-1, 3), muscle.origin.cord, muscle.insertion.cord]
            weights += [
                muscle.weights.reshape(-1, len(SEGMENTS)),
                _cord_weights(muscle.origin, muscle.weights[0]),
                _cord_weights(muscle.insertion, muscle.weights[-1]),
            ]
        return np.concatenate(points), np.concatenate(weights)

    def point_kinds(self) -> NDArray[np.str_]:
        """Whether each of `points()` belongs to skin, bone, muscle or cord."""
        counts = [len(self.skin.vertices), len(self.bones.vertices)]
        for muscle in self.muscles:
            counts += [muscle.control.size // 3, len(muscle.origin.cord) + len(muscle.insertion.cord)]
        return np.repeat(["skin", "bone", *["muscle", "cord"] * len(self.muscles)], counts)

    def with_points(self, points: FloatArray) -> "Atlas":
        """The same atlas with new values for `points()`. Cords stay rooted in their end faces."""
        taken = 0

        def take(like: FloatArray) -> FloatArray:
            nonlocal taken
            taken += like.size // 3
            return points[taken - like.size // 3 : taken].reshape(like.shape)

        skin, bones = (replace(cage, vertices=take(cage.vertices)) for cage in (self.skin, self.bones))
        muscles = []
        for muscle in self.muscles:
            control = take(muscle.control)
            origin, insertion = (
                replace(end, cord=take(end.cord)) for end in (muscle.origin, muscle.insertion)
            )
            muscles.append(rooted(replace(muscle, control=control, origin=origin, insertion=insertion)))
        return Atlas(self.skeleton, tuple(muscles), bones, skin)


def rooted(muscle: Muscle) -> Muscle:
    """The muscle with each cord starting at the middle of its end face."""
    origin, insertion = (
        replace(end, cord=np.vstack([face_centre(face), end.cord[1:]]))
        for end, face in ((muscle.origin, muscle.control[0]), (muscle.insertion, muscle.control[-1]))
    )
    return replace(muscle, origin=origin, insertion=insertion)


@cache
def _middle(count: int) -> FloatArray:
    return basis(count, np.array([0.5]))[0]


def face_centre(face: FloatArray) -> FloatArray:
    """The point at v = w = 0.5 of an end face, given its control points (nv, nw, 3)."""
    return _middle(face.shape[0]) @ (_middle(face.shape[1]) @ face)


def _cord_weights(end: Attachment, face: FloatArray) -> FloatArray:
    return np.linspace(face.mean((0, 1)), np.eye(len(SEGMENTS))[end.segment], len(end.cord))


def save_atlas(atlas: Atlas, path: Path) -> None:
    """Writes the atlas; of the muscles, only the right side."""
    right = atlas.right_muscles
    ends = [end for muscle in right for end in (muscle.origin, muscle.insertion)]
    arrays: dict[str, Any] = {
        f"{part}.{field}": value
        for part in ("skeleton", "bones", "skin")
        for field, value in vars(getattr(atlas, part)).items()
        if isinstance(value, np.ndarray)
    } | {
        "names": [muscle.name for muscle in right],
        "regions": [muscle.region for muscle in right],
        "shapes": [muscle.control.shape[:3] for muscle in right],
        "bellies": [muscle.belly for muscle in right],
        "control": np.concatenate([muscle.control.reshape(-1, 3) for muscle in right]),
        "weights": np.concatenate([muscle.weights.reshape(-1, len(SEGMENTS)) for muscle in right]),
        "segments": [end.segment for end in ends],
        "cord_sizes": [len(end.cord) for end in ends],
        "cords": np.concatenate([end.cord for end in ends]),
    }
    guides = [muscle.guides.reshape(-1, len(ALL_SEGMENTS)) for muscle in right if muscle.guides is not None]
    if guides:
        arrays["guides"] = np.concatenate(guides)
    np.savez_compressed(path, **arrays)


@cache
def load_atlas(path: Path = ATLAS_FILE) -> Atlas:
    with np.load(path) as file:
        arrays = dict(file)
    for array in arrays.values():
        array.flags.writeable = False  # every caller shares them

    def part(name: str, kind: Callable[..., Any]) -> Any:
        return kind(**{key.split(".")[1]: arrays[key] for key in arrays if key.startswith(f"{name}.")})

    bounds = np.cumsum(arrays["shapes"].prod(1))
    control, weights = (np.split(arrays[key], bounds) for key in ("control", "weights"))
    guides = np.split(arrays["guides"], bounds) if "guides" in arrays else None
    cords = np.split(arrays["cords"], np.cumsum(arrays["cord_sizes"])[:-1])
    ends = [Attachment(int(segment), cord) for segment, cord in zip(arrays["segments"], cords, strict=True)]
    muscles: list[Muscle] = []
    for index, shape in enumerate(arrays["shapes"]):
        right = Muscle(
            str(arrays["names"][index]),
            str(arrays["regions"][index]),
            control[index].reshape(*shape, 3),
            weights[index].reshape(*shape, -1),
            tuple(arrays["bellies"][index].tolist()),
            ends[2 * index],
            ends[2 * index + 1],
            guides[index].reshape(*shape, -1) if guides else None,
        )
        muscles += [left_muscle(right), right]
    return Atlas(part("skeleton", Skeleton), tuple(muscles), part("bones", Cage), part("skin", Cage))


def reference_figure() -> Figure:
    """The atlas's own skin, rigged: a lean man in an A pose, facing -Y with his soles at Z = 0."""
    atlas = load_atlas()
    return Figure(atlas.skeleton, *atlas.skin.subdivided())
