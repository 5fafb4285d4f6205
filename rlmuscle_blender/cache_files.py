"""Where a bake's PC2, Alembic or USD files lie: a folder of its own, which is never written twice.

So an undo, or an earlier save of the .blend, still finds the files that it played. The folders of one .blend
lie together, and each has a manifest that tells damage.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import bpy
from bpy.types import Modifier, Object

from rlmuscle.errors import InputError

FORMAT = 1
_MANIFEST = "rlmuscle.json"
_PROBES, _PROBE_BYTES = 64, 16_384  # of each file, for its checksum


@dataclass(frozen=True)
class Stored:
    """For each mesh of a bake, its file as Blender should store the path, and its path within that file."""

    folder: Path
    files: tuple[str, ...]
    objects: tuple[str, ...] = ()  # none for PC2


def shot_folder(armature: Object, blend: Path | None = None) -> Path:
    """Where the folders of a .blend's bakes go; by default, of the open one's."""
    chosen = armature.rlmuscle.cache_folder or "//"
    blend = blend or (Path(bpy.data.filepath) if bpy.data.filepath else None)
    if chosen.startswith("//"):
        if blend is None:
            raise InputError("The cache goes beside the .blend. Save it, or choose a Cache Folder.")
        chosen = bpy.path.abspath(chosen, start=str(blend.absolute().parent))
    return Path(os.path.normpath(Path(chosen).absolute()), plain_name(blend.stem if blend else "untitled"))


def stored_path(armature: Object, path: Path, blend: Path | None) -> str:
    """Relative to the open file, unless the user's folder is not. Blender adjusts it on saving."""
    chosen, start = armature.rlmuscle.cache_folder, bpy.data.filepath or blend
    if not start or (Path(chosen).is_absolute() and not chosen.startswith("//")):
        return str(path)
    try:
        return "//" + Path(os.path.relpath(path, Path(start).parent)).as_posix()
    except ValueError:  # on another drive
        return str(path)


def plain_name(name: str) -> str:
    """Fit for any file system."""
    return re.sub(r"[^\w-]", "_", name)[:48]


@contextmanager
def draft_folder(shot: Path) -> Iterator[Path]:
    """It is removed afterwards, unless it was published."""
    try:
        shot.mkdir(parents=True, exist_ok=True)
        draft = tempfile.TemporaryDirectory(prefix=".rlmuscle-", dir=shot, ignore_cleanup_errors=True)
    except OSError as error:
        raise InputError(f"Cannot write in {shot}: {error.strerror}. Choose another Cache Folder.") from error
    with draft as name:
        (folder := Path(name, "files")).mkdir()  # a temporary folder itself is its owner's alone
        yield folder


def publish(draft: Path, shot: Path, name: str) -> Path:
    manifest = {"format": FORMAT, "files": {path.name: _checksum(path) for path in draft.iterdir()}}
    (draft / _MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")
    folders = (shot / f"{plain_name(name)}-{number}" for number in count(1))
    return draft.rename(next(folder for folder in folders if not folder.exists()))


def played_file(modifier: Modifier) -> Path | None:
    source = modifier if modifier.type == "MESH_CACHE" else getattr(modifier, "cache_file", None)
    return source and Path(
        os.path.normpath(bpy.path.abspath(source.filepath, library=source.id_data.library))
    )


def is_intact(path: Path) -> bool:
    try:
        manifest = json.loads(path.with_name(_MANIFEST).read_bytes())
        return manifest["format"] == FORMAT and manifest["files"][path.name] == _checksum(path)
    except (OSError, ValueError, LookupError, TypeError):
        return False


def folders(armature: Object) -> tuple[set[Path], set[Path]]:
    """The folders that the open file plays from, and the others that were written for it."""
    played = (played_file(modifier) for obj in bpy.data.objects for modifier in obj.modifiers)
    used = {path.parent.resolve() for path in played if path and path.with_name(_MANIFEST).is_file()}
    written = shot_folder(armature).glob(f"*/{_MANIFEST}") if bpy.data.filepath else ()
    return used, {path.parent.resolve() for path in written if not path.parent.is_symlink()} - used


def size(paths: set[Path]) -> int:
    """Bytes in these folders."""
    return sum(file.stat().st_size for folder in paths for file in folder.iterdir())


def delete_unused(armature: Object) -> None:
    for folder in folders(armature)[1]:
        shutil.rmtree(folder)


def _checksum(path: Path) -> str:
    """Of the length and of stretches all along, so that it takes no time on a file of gigabytes."""
    length = path.stat().st_size
    running = hashlib.sha256(str(length).encode())
    with path.open("rb") as file:
        for probe in range(_PROBES):
            file.seek(max(length - _PROBE_BYTES, 0) * probe // (_PROBES - 1))
            running.update(file.read(_PROBE_BYTES))
    return running.hexdigest()
