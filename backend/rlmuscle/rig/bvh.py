"""Reads Biovision Hierarchy (BVH) files."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.errors import InputError
from rlmuscle.rig.rotations import about, apply

MAX_BYTES = 200_000_000
MAX_JOINTS = 1000
MAX_POSES = 10_000_000  # frames times joints
MAX_SECONDS = 3600.0
MAX_VALUE = 1e9
FRAME_TIMES = (1e-4, 1.0)  # s

_CHANNEL = re.compile(r"([xyz])(position|rotation|scale)")
_TIMING = re.compile(r"\s*frames\s*:?\s*(\S+)\s+frame\s*time\s*:?\s*(\S+)", re.I)
_STATEMENT = re.compile(r"[{}]|[^{}\s][^{}]*")


@dataclass(frozen=True)
class Clip:
    """A recorded skeleton, in its file's own axes and unit. Parents come before their children."""

    names: tuple[str, ...]
    parents: IntArray  # (joints,), -1 for a root
    offsets: FloatArray  # (joints, 3), from the parent, with all channels at zero
    ends: FloatArray  # (joints, 3), from each joint to its End Site; zero where it has none
    fps: float
    translation: FloatArray  # (frames, joints, 3), from the parent, in the parent's axes
    rotation: FloatArray  # (frames, joints, 3, 3), relative to the parent

    @property
    def frames(self) -> int:
        return len(self.rotation)

    @property
    def seconds(self) -> float:
        """From the first frame to the last."""
        return (self.frames - 1) / self.fps

    def poses(self) -> tuple[FloatArray, FloatArray]:
        """Each joint's place (frames, joints, 3) and rotation (frames, joints, 3, 3) in the file's axes."""
        position, rotation = self.translation.copy(), self.rotation.copy()
        for joint in np.flatnonzero(self.parents >= 0):
            parent = self.parents[joint]
            position[:, joint] = position[:, parent] + apply(rotation[:, parent], position[:, joint])
            rotation[:, joint] = rotation[:, parent] @ rotation[:, joint]
        return position, rotation


@dataclass
class _Joint:
    name: str
    parent: int
    offset: FloatArray | None = None
    end: "_Joint | None" = None
    channels: list[tuple[int, str]] = field(default_factory=list)  # axis and kind


class _Damage(Exception):
    """What is wrong with the file, as a clause."""


def read_bvh(path: str | Path) -> Clip:
    """The clip in a BVH file, or an InputError that names what is wrong with it."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _Damage(f"it is larger than {MAX_BYTES // 10**6} MB; split it into shorter clips")
        return _parse(path.read_text(encoding="utf-8-sig", errors="replace"))
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    except _Damage as damage:
        raise InputError(f"Cannot read {path.name}: {damage}. Export it again as BVH.") from None


def _parse(text: str) -> Clip:
    start = re.search(r"^[ \t]*HIERARCHY\b", text, re.I | re.M)
    if not start:
        raise _Damage("it has no HIERARCHY line, so it is not BVH text in ASCII or UTF-8")
    motion = re.compile(r"^[ \t]*MOTION\b", re.I | re.M).search(text, start.end())
    if not motion:
        raise _Damage("it ends before its MOTION section")

    def line_of(place: int) -> int:
        return text.count("\n", 0, place) + 1

    joints = _read_hierarchy(text[start.end() : motion.start()], line_of(start.end()))
    timing = _TIMING.match(text, motion.end())
    if not timing:
        raise _Damage(f"'Frames:' and 'Frame Time:' do not follow line {line_of(motion.end())}")
    frames = _numbers([timing[1]], line_of(timing.start(1)))[0]
    frame_time = _numbers([timing[2]], line_of(timing.start(2)))[0]
    if not FRAME_TIMES[0] <= frame_time <= FRAME_TIMES[1]:
        raise _Damage(f"its Frame Time of {timing[2]} is not from {FRAME_TIMES[0]} to {FRAME_TIMES[1]} s")
    lines = text[timing.end() :].split("\n")
    rows = {number: line for number, line in enumerate(lines, line_of(timing.end())) if line.strip()}
    if not rows:
        raise _Damage("it has no frames")
    if len(rows) < frames:
        raise _Damage(f"it is cut short, with {len(rows)} of the {timing[1]} frames that it announces")
    if len(rows) * len(joints) > MAX_POSES or len(rows) * frame_time > MAX_SECONDS:
        raise _Damage(f"{len(rows)} frames of {len(joints)} joints are too long a clip; split it")
    return _assemble(joints, _read_rows(rows, sum(len(joint.channels) for joint in joints)), 1 / frame_time)


def _numbers(words: list[str], line: int) -> FloatArray:
    numbers = np.empty(len(words))
    for place, word in enumerate(words):
        try:
            numbers[place] = float(word)
        except ValueError:
            raise _Damage(f"line {line} has '{word[:30]}' where a number such as 1.5 belongs") from None
        if not abs(numbers[place]) <= MAX_VALUE:
            raise _Damage(f"line {line} has the impossible value {word[:30]}")
    return numbers


def _read_hierarchy(text: str, first_line: int) -> list[_Joint]:
    joints: list[_Joint] = []
    open_joints: list[tuple[int, _Joint]] = []
    for line, content in enumerate(text.split("\n"), first_line):
        for statement in _STATEMENT.findall(content):
            keyword, *words = statement.lower().split()
            index, current = open_joints[-1] if open_joints else (-1, None)
            if keyword in ("root", "joint"):
                joints.append(_Joint(" ".join(statement.split()[1:]), index))
                open_joints.append((len(joints) - 1, joints[-1]))
            elif keyword == "{":
                continue
            elif current and keyword == "end":
                current.end = _Joint("End Site", index)
                open_joints.append((index, current.end))
            elif current and keyword == "offset" and len(words) == 3:
                current.offset = _numbers(words, line)
            elif current and keyword == "channels" and words:
                current.channels = _read_channels(words, line)
            elif current and keyword == "}":
                if open_joints.pop()[1].offset is None:
                    raise _Damage(f"joint '{current.name}', which ends on line {line}, has no OFFSET")
            else:
                raise _Damage(f"line {line}, '{statement.strip()[:40]}', does not belong in its HIERARCHY")
        if len(joints) > MAX_JOINTS:
            raise _Damage(f"it has more than {MAX_JOINTS} joints")
    if open_joints or not joints:
        raise _Damage("its HIERARCHY is empty or lacks a closing brace")
    return joints


def _read_channels(words: list[str], line: int) -> list[tuple[int, str]]:
    matches = [match for word in words[1:] if (match := _CHANNEL.fullmatch(word))]
    if not words[0] == str(len(matches)) == str(len(words) - 1):
        raise _Damage(f"line {line} does not list {words[0][:30]} channels such as Xposition or Zrotation")
    return [("xyz".index(match[1]), match[2]) for match in matches]


def _read_rows(rows: dict[int, str], channels: int) -> FloatArray:
    """(frames, channels), from the text of each frame by its line number."""
    try:
        values = np.loadtxt(list(rows.values()), ndmin=2, comments=None)
        if values.shape[1] == channels and (np.abs(values) <= MAX_VALUE).all():
            return values
    except ValueError:
        pass  # NumPy counts rows, and the user needs the line
    for line, row in rows.items():
        if (count := len(_numbers(row.split(), line))) != channels:
            raise _Damage(f"line {line} has {count} values for {channels} channels")
    raise _Damage("its frames are not plain numbers")


def _assemble(joints: list[_Joint], values: FloatArray, fps: float) -> Clip:
    offsets = np.array([joint.offset for joint in joints])
    translation = np.tile(offsets, (len(values), 1, 1))
    rotation = np.tile(np.eye(3), (len(values), len(joints), 1, 1))
    columns = iter(values.T)
    for index, joint in enumerate(joints):
        for axis, kind in joint.channels:
            column = next(columns)
            if kind == "rotation":
                rotation[:, index] = rotation[:, index] @ about(np.eye(3)[axis], np.radians(column))
            elif kind == "position" and column.any():  # it replaces the offset; zeros stand for no keys
                translation[:, index, axis] = column
    ends = np.array([joint.end.offset if joint.end else np.zeros(3) for joint in joints])
    parents = np.array([joint.parent for joint in joints])
    return Clip(
        tuple(joint.name for joint in joints), parents, offsets, ends, float(fps), translation, rotation
    )
