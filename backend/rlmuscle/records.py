"""Stores any of the engine's dataclasses in a file, and hashes them. This module needs only NumPy.

A record is a dataclass of this package. Its fields hold arrays, numbers, text, None, ranges, further records,
and tuples, lists or dicts of these. The file is a zip of one JSON tree and the arrays' bytes, end to end.
Nothing is pickled and no file makes a module load, so the two sides may run different Pythons.
"""

import hashlib
import json
import math
import sys
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from rlmuscle.errors import InputError
from rlmuscle.files import staged

VERSION = 5
_SEQUENCES = {"tuple": tuple, "list": list}

Record = TypeVar("Record")


class Unreadable(InputError):
    """A file that is missing, damaged or of another version."""


def write(path: Path, record: object) -> None:
    """Store a record, whole or not at all."""
    arrays: list[np.ndarray] = []
    tree = _flatten(record, arrays)
    layout = [(array.dtype.str, array.shape) for array in arrays]
    with staged([path]) as drafts, zipfile.ZipFile(drafts[path], "w") as archive:
        archive.writestr("tree.json", json.dumps({"version": VERSION, "arrays": layout, "tree": tree}))
        with archive.open("arrays", "w", force_zip64=True) as member:
            for array in arrays:
                member.write(_bytes(array))


def read(path: Path, kind: type[Record]) -> Record:
    """The record that `write` stored. The archive's checksums reveal any damage."""
    try:
        with zipfile.ZipFile(path) as archive:
            stored = json.loads(archive.read("tree.json")) if "tree.json" in archive.namelist() else {}
            if stored.get("version") != VERSION:
                raise Unreadable("The add-on and the engine are of different versions. Install both again.")
            data, start, arrays = archive.read("arrays"), 0, []
        for dtype, shape in stored["arrays"]:
            arrays.append(np.frombuffer(data, dtype, math.prod(shape), start).reshape(shape).copy())
            start += arrays[-1].nbytes
        record = _build(stored["tree"], arrays)
        if not isinstance(record, kind):
            raise TypeError(f"it holds no {kind.__name__}")
        return record
    except (OSError, EOFError, LookupError, RuntimeError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise Unreadable(f"Cannot read {path} ({error}). Simulate again.") from error


def as_stored(record: Record) -> Record:
    """The same as it would be read back. How an array lies in memory can change the rounding of its sums."""
    arrays: list[np.ndarray] = []
    tree = _flatten(record, arrays)
    return _build(tree, [np.asarray(array, order="C") for array in arrays])


def digest(*values: object) -> str:
    """A hash of anything that a record may hold. Equal values give the same in any process."""
    arrays: list[np.ndarray] = []
    running = hashlib.sha256(json.dumps(_flatten(values, arrays)).encode())
    for array in arrays:
        running.update(f"{array.dtype.str}{array.shape}".encode())
        running.update(_bytes(array))
    return running.hexdigest()[:32]


def _bytes(array: np.ndarray) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _flatten(value: Any, arrays: list[np.ndarray]) -> Any:
    """Plain values as they are, and the rest as a list that starts with its kind."""
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return ["array", len(arrays) - 1]
    if is_dataclass(value):
        parts = {
            part.name: _flatten(getattr(value, part.name), arrays) for part in fields(value) if part.init
        }
        return ["record", type(value).__module__, type(value).__name__, parts]
    if isinstance(value, dict):
        return ["dict", *(_flatten(pair, arrays) for pair in value.items())]
    if isinstance(value, range):
        return ["range", value.start, value.stop, value.step]
    if isinstance(value, tuple | list):
        return ["list" if isinstance(value, list) else "tuple", *(_flatten(item, arrays) for item in value)]
    return value.item() if isinstance(value, np.generic) else value


def _build(tree: Any, arrays: list[np.ndarray]) -> Any:
    if not isinstance(tree, list):
        return tree
    kind, *items = tree
    if kind == "array":
        return arrays[items[0]]
    if kind == "record":
        module, name, parts = items
        record = vars(sys.modules[module])[name]
        if not (
            isinstance(record, type) and is_dataclass(record) and record.__module__.startswith("rlmuscle.")
        ):
            raise TypeError(f"{name} is not a record")
        return record(**{part: _build(value, arrays) for part, value in parts.items()})
    if kind == "range":
        return range(*items)
    return (dict if kind == "dict" else _SEQUENCES[kind])(_build(item, arrays) for item in items)
