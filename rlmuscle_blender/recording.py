"""Records a bake's meshes frame by frame into PC2 files, and plays such files with cache modifiers."""

import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Modifier, Object

from rlmuscle import wire
from rlmuscle.arrays import FloatArray

from . import PREFIX, temporary
from .cache_files import Stored
from .meshes import RESHAPING
from .second_blender import write_blocks
from .shape_keys import KeyWriter
from .space import Space, read_vectors, transform, world_matrix
from .steps import Status, Steps

MESHES = "meshes.blend"
_PC2_HEADER = struct.Struct("<12siiffi")  # signature, version, points, first frame, frames a sample, samples


@dataclass(frozen=True)
class Recording:
    """In a folder: `NAME.pc2` for each mesh, in its object's space, and all their faces in `MESHES`."""

    names: list[str]  # valid in any file system, in Alembic and in USD
    meshes: list[str]  # their names in `MESHES`
    placements: FloatArray  # (meshes, frames, 4, 4), of the objects in the world
    warnings: list[str]


def record(
    meshes: dict[Object, FloatArray],
    space: Space,
    frames: range,
    windows: Iterable[wire.Window],
    folder: Path,
) -> Steps[Recording]:
    """`meshes` are in the order of `Window.corrections`, each with its matrix to the engine's space.

    Any further one is the tet mesh. This leaves a shape key on each, for the caller to take back.
    """
    names = _safe_names(meshes)
    placements = np.empty((len(meshes), len(frames), 4, 4))
    warnings = [
        f"'{obj.name}' changes its vertices ahead of its Armature, so its cache holds it ahead of skinning."
        for obj in meshes
        if not _cut(obj) and obj.modifiers
    ]
    with ExitStack() as stack:
        stack.enter_context(temporary.at_frame(bpy.context.scene, frames[0]))
        stack.enter_context(deformed(meshes))
        stack.enter_context(
            temporary.setting(
                [m for obj in meshes for m in obj.modifiers[_cut(obj) :]], "show_viewport", False
            )
        )
        bare = [obj.data.copy() for obj in meshes]
        write_blocks(folder / MESHES, set(bare))
        files = [stack.enter_context((folder / f"{name}.pc2").open("wb")) for name in names]
        writers = [KeyWriter(obj, from_mesh) for obj, from_mesh in meshes.items()]
        keys = [writer.new_key(f"{PREFIX}Recording") for writer in writers]
        for obj, file, key in zip(meshes, files, keys, strict=True):
            file.write(_PC2_HEADER.pack(b"POINTCACHE2", 1, len(obj.data.vertices), frames[0], 1, len(frames)))
            key.value = 1.0
        for window in windows:
            for row in range(len(window.muscles.weights)):
                for writer, key, basis in zip(writers, keys, window.corrections(), strict=False):
                    if isinstance(basis, wire.Basis):
                        used = np.flatnonzero(basis.weights[row])
                        writer.set_shape(key, np.tensordot(basis.weights[row, used], basis.shapes[used], 1))
                        key.id_data.user.update()
                bpy.context.scene.frame_set(frames[window.first + row])
                for obj, file, placed in zip(meshes, files, placements[:, window.first + row], strict=True):
                    placed[:] = world_matrix(obj)
                    if obj.modifiers or window.tets is None:
                        points = evaluated_points(obj)
                    else:
                        points = transform(np.linalg.pinv(space.from_world @ placed), window.tets[row])
                    file.write(np.ascontiguousarray(points, "<f4").data)
                yield Status("Recording the cache", (window.first + row) / len(frames))
    return Recording(names, [mesh.name for mesh in bare], placements, warnings)


@contextmanager
def deformed(meshes: Iterable[Object]) -> Iterator[None]:
    """Blender deforms a hidden mesh only for a visible object that needs its surface. This adds one."""
    with (
        temporary.block(bpy.data.meshes.new("Scratch")) as mesh,
        temporary.block(bpy.data.objects.new("Scratch", mesh)) as user,
    ):
        for obj in meshes:
            user.modifiers.new("Need", "SURFACE_DEFORM").target = obj  # unbound, it does no work
        bpy.context.scene.collection.objects.link(user)
        with temporary.evaluated(*meshes):  # for their places
            yield


def evaluated_points(obj: Object) -> FloatArray:
    """(vertices, 3), in the object's space."""
    return read_vectors(
        obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.attributes["position"].data, "vector"
    )


def play_stored(meshes: list[Object], stored: Stored, frames: range, prefix: str) -> None:
    """Outside the frames, and without Python, drivers switch the modifiers off."""
    for obj, modifier in zip(meshes, add_players(meshes, stored, frames[0], f"{prefix}Cache"), strict=True):
        for name in ("show_viewport", "show_render") if len(obj.modifiers) > 1 else ():
            modifier.driver_add(name).driver.expression = f"{frames[0] - 1} < frame < {frames[-1] + 1}"


def add_players(meshes: list[Object], stored: Stored, first: int, name: str) -> list[Modifier]:
    archive, modifiers = None, []
    if stored.objects:
        before = set(bpy.data.cache_files)
        bpy.ops.cachefile.open(filepath=str(stored.folder / Path(stored.files[0]).name))
        (archive,) = set(bpy.data.cache_files) - before
        archive.name, archive.filepath = f"{PREFIX}Cache", stored.files[0]
    for index, obj in enumerate(meshes):
        cut = _cut(obj)
        modifier = obj.modifiers.new(name, "MESH_SEQUENCE_CACHE" if archive else "MESH_CACHE")
        if archive:
            modifier.cache_file, modifier.object_path, modifier.read_data = (
                archive,
                stored.objects[index],
                {"VERT"},
            )
        else:
            modifier.cache_format, modifier.filepath, modifier.frame_start = "PC2", stored.files[index], first
        obj.modifiers.move(obj.modifiers.find(modifier.name), cut)
        modifiers.append(modifier)
    return modifiers


def _cut(obj: Object) -> int:
    """How many modifiers the cache stands for: all up to the Armature, if they keep the vertices."""
    cut = 0
    for index, modifier in enumerate(obj.modifiers, 1):
        if modifier.name.startswith(PREFIX) or not (modifier.show_viewport or modifier.show_render):
            continue
        if modifier.type == "ARMATURE":
            cut = index
        elif modifier.type not in RESHAPING:
            break
    return cut


def _safe_names(meshes: Iterable[Object]) -> list[str]:
    names: list[str] = []
    for obj in meshes:
        name = re.sub(r"\.\d{3}$", "", obj.name).removeprefix(PREFIX)
        name = re.sub(r"^(?=\d|$)|[^A-Za-z0-9]", "_", name)
        while name.lower() in map(str.lower, names):
            name += "_"
        names.append(name)
    return names
