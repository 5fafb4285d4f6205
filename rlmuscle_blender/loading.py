"""Opens a character's file, and finds its armature and action. A file's own scripts never run."""

from collections.abc import Callable
from pathlib import Path

import bpy
from bpy.types import Object

from rlmuscle.errors import InputError

from .linking import editable, instanced_armature, realise
from .meshes import FORMAT_PROPERTY, skin_meshes


def _open_blend(path: str) -> None:
    bpy.ops.wm.open_mainfile(filepath=path, use_scripts=False)
    if bpy.context.mode.startswith("EDIT"):
        bpy.ops.object.mode_set(mode="OBJECT")


def _import_gltf(path: str) -> None:
    bpy.ops.import_scene.gltf(filepath=path)


def _import_fbx(path: str) -> None:
    bpy.ops.import_scene.fbx(filepath=path)


_READERS: dict[str, Callable[[str], None]] = {
    ".blend": _open_blend,
    ".glb": _import_gltf,
    ".gltf": _import_gltf,
    ".vrm": _import_gltf,
    ".fbx": _import_fbx,
}


def new_file() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def load_character(path: Path, armature_name: str | None = None) -> Object:
    """Replace the open file by `path`, and return its armature."""
    open_file(path)
    return editable(_find_armature(path, armature_name))


def open_file(path: Path) -> None:
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"{path} is not a character file. Give one of {', '.join(_READERS)}.")
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    new_file()
    try:
        reader(str(path.resolve()))
    except RuntimeError as error:
        raise InputError(
            f"Blender {bpy.app.version_string} cannot read {path}: it is damaged, or of a version that "
            "this Blender does not know. Export or save it again."
        ) from error


def _find_armature(path: Path, name: str | None) -> Object:
    objects = bpy.context.scene.objects
    if not any(obj.type == "ARMATURE" and name in (None, obj.name) for obj in objects):
        for obj in objects[:]:
            if (instanced := instanced_armature(obj)) and name in (None, instanced.name):
                realise(obj)
    armatures = {
        obj.name: obj
        for obj in bpy.context.scene.objects
        if obj.type == "ARMATURE" and FORMAT_PROPERTY not in obj
    }
    if not armatures:
        raise InputError(f"{path} has no armature. Rig and skin the character first.")
    if name is not None:
        if name not in armatures:
            raise InputError(f"{path} has no armature '{name}'. Choose from: {', '.join(armatures)}.")
        return armatures[name]
    skinned = [obj for obj in armatures.values() if skin_meshes(obj)]
    if len(skinned) > 1:
        names = ", ".join(obj.name for obj in skinned)
        raise InputError(f"{path} has several characters. Choose one with --armature: {names}.")
    return (skinned or list(armatures.values()))[0]
