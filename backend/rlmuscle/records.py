"""Stores any of the engine's dataclasses in a file, and hashes them. This module needs only NumPy.

A record is a dataclass of this package. Its fields hold arrays, numbers, text, None, ranges, further records,
and tuples, lists or dicts of these. The file is an `.npz`: arrays as they are, and the rest as one JSON tree.
Nothing is pickled and no file makes a module load, so the two sides may run different Pythons.
"""

import hashlib
import json
import sys
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from rlmuscle.errors import InputError
from rlmuscle.files import staged

VERSION = 4
_SEQUENCES = {"tuple": tuple, "list": list}

Record = TypeVar("Record")


class Unreadable(InputError):
    """A file that is missing, damaged or of another version."""


def write(path: Path, record: object) -> None:
    """Store a record, whole or not at all."""
    arrays: dict[str, Any] = {}
    tree = json.dumps(_flatten(record, arrays))
    with staged([path]) as drafts, drafts[path].open("wb") as file:
        np.savez(file, version=VERSION, tree=np.frombuffer(tree.encode(), np.uint8), **arrays)


def read(path: Path, kind: type[Record]) -> Record:
    """The record that `write` stored. The archive's checksums reveal any damage."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            if stored["version"] != VERSION:
                raise Unreadable("The add-on and the engine are of different versions. Install both again.")
            record = _build(json.loads(stored["tree"].tobytes()), stored)
            if not isinstance(record, kind):
                raise TypeError(f"it holds no {kind.__name__}")
            return record
    except (OSError, EOFError, LookupError, RuntimeError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise Unreadable(f"Cannot read {path} ({error}). Simulate again.") from error


def digest(*values: object) -> str:
    """A hash of anything that a record may hold. Equal values give the same in any process."""
    arrays: dict[str, Any] = {}
    running = hashlib.sha256(json.dumps(_flatten(values, arrays)).encode())
    for array in arrays.values():
        running.update(f"{array.dtype.str}{array.shape}".encode())
        running.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return running.hexdigest()[:32]


def _flatten(value: Any, arrays: dict[str, Any]) -> Any:
    """Plain values as they are, and the rest as a list that starts with its kind."""
    if isinstance(value, np.ndarray):
        name = f"array{len(arrays)}"
        arrays[name] = value
        return ["array", name]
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


def _build(tree: Any, arrays: Any) -> Any:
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
