"""Keeps each stage's result on disk under a hash of its inputs. This module needs only NumPy.

Any file may be lost at any moment, to damage, to clearing or to another process: it is then worked out again.
"""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

from rlmuscle import records
from rlmuscle.errors import InputError
from rlmuscle.results import Chunk

LIMIT = 4_000_000_000  # bytes; what was used longest ago goes first

Value = TypeVar("Value")


def default_folder() -> Path:
    """`RLMUSCLE_CACHE`, else a folder in the place that the system has for caches."""
    if chosen := os.environ.get("RLMUSCLE_CACHE"):
        return Path(chosen).expanduser().absolute()
    variable, usual = {"win32": ("LOCALAPPDATA", "AppData/Local"), "darwin": ("", "Library/Caches")}.get(
        sys.platform, ("XDG_CACHE_HOME", ".cache")
    )
    return Path(os.environ.get(variable) or Path.home() / usual, "RLMuscle", "cache")


def size_text(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


class Cache:
    """Several processes may share one. It touches nothing in `folder` but its own subfolder."""

    def __init__(self, folder: str | Path | None = None, limit: int = LIMIT) -> None:
        self.folder = Path(folder or default_folder(), "rlmuscle-stages")
        self.warnings: list[str] = []
        self._limit, self._written = limit, 0

    def size(self) -> int:
        """Bytes."""
        return sum(status.st_size for status in self._files().values())

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def value(self, stage: str, inputs: object, compute: Callable[[], Value]) -> Value:
        """What `compute` gave for these inputs before, or gives now."""
        name = _name(stage, inputs)
        if (stored := self._read(name, tuple)) is None:
            self._write(name, stored := (compute(),))
        return stored[0]

    def chunks(self, inputs: object, solve: Callable[[Chunk | None], Iterator[Chunk]]) -> Iterator[Chunk]:
        """The chunks that were solved for these inputs before, and then the rest.

        `solve` goes on after a chunk, by the state that it holds. Only the newest state is kept.
        """
        name, done, after = _name("flesh", inputs), 0, None
        newest, state = self._read(f"{name}-state", tuple) or (None, None)
        while chunk := self._read(f"{name}-{done}", Chunk):
            after = replace(chunk, state=state) if chunk.first == newest else after
            done += len(chunk.skin)
            yield chunk
        for chunk in solve(after):
            if chunk.first >= done:
                self._write(f"{name}-{chunk.first}", replace(chunk, state=None))
                self._write(f"{name}-state", (chunk.first, chunk.state))
                yield chunk

    def _read(self, name: str, kind: type[Value]) -> Value | None:
        path = self.folder / f"{name}.zip"
        if not os.path.isfile(path):  # noqa: PTH113 (false, not an error, in a forbidden folder)
            return None
        try:
            value = records.read(path, kind)
        except records.Unreadable:
            self._warn("Part of the cache was damaged, and was worked out again.")
            return None
        with suppress(OSError):
            os.utime(path)
        return value

    def _write(self, name: str, value: object) -> None:
        """A shot too long for the cache keeps its start, from which it can resume."""
        if self._written > 0.9 * self._limit:
            return
        path = self.folder / f"{name}.zip"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            replaced = path.stat().st_size if path.exists() else 0
            records.write(path, value)
            self._written += path.stat().st_size - replaced
            self._trim()
        except (OSError, InputError) as error:
            self._written = self._limit
            self._warn(f"The cache in {self.folder} takes no more ({error}), so the next run starts afresh.")

    def _trim(self) -> None:
        total = 0
        for path, status in sorted(self._files().items(), key=lambda item: -item[1].st_mtime):
            total += status.st_size
            if total > self._limit:
                with suppress(OSError):  # on Windows, another process is reading it
                    path.unlink()

    def _files(self) -> dict[Path, os.stat_result]:
        found = {}
        for path in self.folder.glob("*"):
            with suppress(FileNotFoundError):
                found[path] = path.stat()
        return found

    def _warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)


def _name(stage: str, inputs: object) -> str:
    return f"{stage}-{records.digest(records.VERSION, engine_digest(), inputs)}"


@cache
def engine_digest() -> str:
    """Of the code, the atlas and the weights, so that no other engine's result is taken for this one's."""
    running = hashlib.sha256()
    for package in ("rlmuscle", "rlmuscle_policies"):
        for path in sorted(Path(str(files(package))).rglob("*")):
            if path.suffix in (".py", ".npz", ".csv", ".json", ".safetensors"):
                running.update(path.read_bytes())
    return running.hexdigest()
