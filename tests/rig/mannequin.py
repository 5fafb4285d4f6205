"""Made-up characters and clips, whose true joints and orientations are known."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from rlmuscle.arrays import FloatArray
from rlmuscle.character import Armature, Character, Skin
from rlmuscle.skeleton import INDEX, PARENTS, SEGMENTS, Motion, Skeleton

# In the neutral pose, in metres, on the left: joint, tip, and the half-widths of the flesh.
NEUTRAL = {
    "pelvis": ((0, 0, 0.92), (0, 0.01, 1.03), (0.16, 0.11)),
    "lumbar": ((0, 0.01, 1.03), (0, 0.01, 1.18), (0.14, 0.1)),
    "thorax": ((0, 0.01, 1.18), (0, 0.01, 1.49), (0.15, 0.11)),
    "neck": ((0, 0.01, 1.49), (0, 0, 1.59), (0.05, 0.05)),
    "head": ((0, 0, 1.59), (0, 0, 1.78), (0.08, 0.1)),
    "clavicle": ((0.02, -0.03, 1.44), (0.19, 0, 1.43), (0.03, 0.03)),
    "upper_arm": ((0.19, 0, 1.43), (0.19, 0, 1.14), (0.045, 0.045)),
    "forearm": ((0.19, 0, 1.14), (0.19, 0, 0.88), (0.035, 0.035)),
    "hand": ((0.19, 0, 0.88), (0.19, 0, 0.78), (0.04, 0.014)),
    "thigh": ((0.09, 0, 0.92), (0.09, 0, 0.5), (0.075, 0.075)),
    "shin": ((0.09, 0, 0.5), (0.09, 0, 0.08), (0.05, 0.05)),
    "foot": ((0.09, 0, 0.08), (0.09, -0.14, 0.02), (0.04, 0.02)),
    "toes": ((0.09, -0.14, 0.02), (0.09, -0.2, 0.02), (0.04, 0.02)),
}
FEATURES = (
    *("no_clavicle", "no_neck", "no_lumbar", "no_toes", "fingers", "twist_chain", "twist_leaves"),
    *("tail", "pigtails", "skirt", "loose_feet", "flat"),
)
AROUND = 8  # vertices


@dataclass(frozen=True)
class Mannequin:
    character: Character
    skeleton: Skeleton  # the true one
    bones: dict[str, int]  # the bone at each joint that has one


def _turn(order: str, *degrees: float) -> FloatArray:
    return Rotation.from_euler(order, degrees, degrees=True).as_matrix()


def degrees_between(a: FloatArray, b: FloatArray) -> FloatArray:
    trace = np.einsum("...ij,...ij->...", a, b)
    return np.degrees(np.arccos(np.clip((trace - 1) / 2, -1, 1)))


def true_skeleton(
    abduction: float = 45, elbow: float = 0, pronation: float = 90, shin: float = 1
) -> Skeleton:
    """A standing body with its soles at z = 0. Angles are in degrees; `shin` scales the shins."""
    joints, tips, turns = (np.zeros((len(SEGMENTS), *shape)) for shape in ((3,), (3,), (3, 3)))
    neutral = np.zeros_like(joints)
    for index, (name, parent) in enumerate(zip(SEGMENTS, PARENTS, strict=True)):
        part, sign = name.split(".")[0], -1 if name.endswith(".R") else 1
        neutral[index], tip = np.array(NEUTRAL[part][:2]) * (sign, 1, 1)
        local = {
            "upper_arm": _turn("XY", 0, -sign * abduction),
            "forearm": _turn("XY", -elbow, 0),
            "hand": _turn("XZ", 0, -sign * pronation),
        }.get(part, np.eye(3))
        turns[index] = turns[parent] @ local if parent >= 0 else local
        offset = (neutral[index] - neutral[parent]) * (shin if part == "foot" else 1)
        joints[index] = joints[parent] + turns[parent] @ offset if parent >= 0 else neutral[index]
        tips[index] = joints[index] + turns[index] @ (tip - neutral[index]) * (shin if part == "shin" else 1)
    lift = (0, 0, 0.08 - joints[INDEX["foot.L"], 2])
    return Skeleton(joints + lift, tips + lift, turns)


def placed(mannequin: Mannequin, turn: FloatArray, scale: float, shift: FloatArray) -> Mannequin:
    def move(points: FloatArray) -> FloatArray:
        return scale * points @ turn.T + shift

    armature, skin, skeleton = mannequin.character.armature, mannequin.character.skin, mannequin.skeleton
    armature = replace(armature, heads=move(armature.heads), tails=move(armature.tails))
    skeleton = Skeleton(move(skeleton.joints), move(skeleton.tips), turn @ skeleton.orientation)
    return Mannequin(
        Character(armature, replace(skin, vertices=move(skin.vertices))), skeleton, mannequin.bones
    )


class Builder:
    """Collects nameless bones, and a tube of skin for each."""

    def __init__(self) -> None:
        self.bones: list[tuple[int, FloatArray, FloatArray]] = []
        self.tubes: list[tuple[int, FloatArray]] = []

    def bone(self, parent: int, head: FloatArray, tail: FloatArray) -> int:
        self.bones.append((parent, head, tail))
        return len(self.bones) - 1

    def tube(self, bone: int, start: FloatArray, end: FloatArray, radii: tuple, wide: FloatArray) -> None:
        deep = np.cross(end - start, wide)
        wide, deep = (axis / np.linalg.norm(axis) for axis in (np.cross(deep, end - start), deep))
        angles = np.linspace(0, 2 * np.pi, AROUND, endpoint=False)[:, None]
        ring = radii[0] * np.cos(angles) * wide + radii[1] * np.sin(angles) * deep
        self.tubes.append((bone, np.linspace(start, end, 4)[:, None] + ring))

    def chain(self, parent: int, start: FloatArray, step: FloatArray, count: int, radius: float) -> None:
        for link in range(count):
            parent = self.bone(parent, start + link * step, start + (link + 1) * step)
            self.tube(parent, *self.bones[parent][1:], (radius, radius), np.array([0.3, 0.9, 0.1]))

    def character(self) -> Character:
        parents, heads, tails = map(np.array, zip(*self.bones, strict=True))
        grid = np.arange(len(self.tubes) * 4 * AROUND).reshape(-1, 4, AROUND)
        beside = np.roll(grid, 1, axis=2)
        quads = np.stack([grid[:, :-1], beside[:, :-1], beside[:, 1:], grid[:, 1:]], axis=-1).reshape(-1, 4)
        owners = np.repeat([bone for bone, _ in self.tubes], 4 * AROUND)[:, None]
        vertices = np.array([tube for _, tube in self.tubes]).reshape(-1, 3)
        skin = Skin(vertices, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3), owners, np.ones(owners.shape))
        return Character(Armature(tuple(f"b{i}" for i in range(len(heads))), parents, heads, tails), skin)


def build(skeleton: Skeleton, *features: str) -> Mannequin:
    """A character on a skeleton, rigged with some of FEATURES."""
    builder = Builder()
    root = builder.bone(-1, np.zeros(3), np.array([0, 0.3, 0]))
    first: dict[str, int] = {}
    last = {-1: root}
    for index, (name, parent) in enumerate(zip(SEGMENTS, PARENTS, strict=True)):
        part, joint, tip = name.split(".")[0], skeleton.joints[index], skeleton.tips[index]
        radii, turn = NEUTRAL[part][2], skeleton.orientation[index]
        wide = turn[:, 1 if part == "clavicle" else 0]
        bone = last[parent]
        if f"no_{part}" not in features:
            loose = "flat" in features or ("loose_feet" in features and part == "foot")
            bone = first[name] = builder.bone(root if loose else bone, joint, tip)
        last[index] = bone
        half = (joint + tip) / 2
        if part in ("upper_arm", "forearm", "thigh", "shin") and {"twist_chain", "twist_leaves"} & {
            *features
        }:
            twist = builder.bone(bone, half, tip)
            builder.tube(bone, joint, half, radii, wide)
            builder.tube(twist, half, tip, radii, wide)
            last[index] = twist if "twist_chain" in features else bone
        else:
            builder.tube(bone, joint, tip, radii, wide)
        if part == "hand":
            thumbward, along = wide * (-1 if name.endswith(".R") else 1), (tip - joint) / 4
            digits = [(tip + aside * thumbward, along) for aside in (0.022, 0, -0.02, -0.038)]
            for start, step in [*digits, (joint + along + 0.03 * thumbward, 0.8 * along + 0.016 * thumbward)]:
                if "fingers" in features:
                    builder.chain(bone, start, step, 3, 0.009)
                else:
                    builder.tube(bone, start, start + 3 * step, (0.009, 0.009), wide)
    hips, head = skeleton.joints[INDEX["pelvis"]], skeleton.tips[INDEX["head"]]
    if "tail" in features:
        builder.chain(first["pelvis"], hips + np.array([0, 0.1, 0]), np.array([0, 0.12, -0.06]), 7, 0.04)
    for sign in (1, -1):
        side = np.array([sign, 1, 1])
        if "pigtails" in features:
            builder.chain(
                first["head"], head + side * (0.09, 0.05, -0.05), side * (0.02, 0.02, -0.12), 5, 0.03
            )
        if "skirt" in features:
            builder.chain(first["pelvis"], hips + side * (0.17, 0, 0.05), side * (0.03, 0, -0.13), 3, 0.05)
    return Mannequin(builder.character(), skeleton, first)


def bvh_text(
    skeleton: Skeleton,
    motion: Motion,
    *,
    order: str = "ZXY",
    unit: float = 100.0,
    y_up: bool = True,
    all_positions: bool = False,
    axes: FloatArray | None = None,
) -> str:
    """A motion as BVH. `axes` (segments, 3, 3) turns each bone's own axes, which scrambles the zero pose."""
    scene = _turn("XY", -90, 0) if y_up else np.eye(3)
    axes = np.tile(scene.T, (len(SEGMENTS), 1, 1)) if axes is None else axes
    world = scene @ motion.rotation @ axes
    lines, columns = ["HIERARCHY"], []

    def offset(segment: int, point: FloatArray) -> FloatArray:
        return unit * (point - skeleton.joints[segment]) @ axes[segment]

    def write(segment: int) -> None:
        parent = PARENTS[segment]
        place = offset(parent, skeleton.joints[segment]) if segment else np.zeros(3)
        channels = [f"{axis}rotation" for axis in order]
        if all_positions or not segment:
            channels = ["Xposition", "Yposition", "Zposition", *channels]
            path = unit * motion.position[:, 0] @ scene.T
            columns.append(np.tile(place, (motion.frames, 1)) if segment else path)
        local = world[:, parent].transpose(0, 2, 1) @ world[:, segment] if segment else world[:, 0]
        columns.append(Rotation.from_matrix(local).as_euler(order, degrees=True))
        lines.extend([f"{'JOINT' if segment else 'ROOT'} j{segment}", "{", "OFFSET {} {} {}".format(*place)])
        lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        children = [child for child, above in enumerate(PARENTS) if above == segment]
        for child in children:
            write(child)
        if not children:
            lines.extend(
                ["End Site", "{", "OFFSET {} {} {}".format(*offset(segment, skeleton.tips[segment])), "}"]
            )
        lines.append("}")

    write(0)
    lines += ["MOTION", f"Frames: {motion.frames}", f"Frame Time: {1 / motion.fps:.7f}"]
    return "\n".join([*lines, *(" ".join(f"{value:.6f}" for value in row) for row in np.hstack(columns)), ""])
