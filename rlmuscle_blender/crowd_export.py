"""Writes a crowd and its scenery as one animation, in glTF or USD."""

import json
import struct
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import bmesh
import bpy
from bpy.types import Mesh, Object

from . import temporary
from .crowd_people import is_made
from .crowd_sampling import marked
from .export_job import write_gltf
from .meshes import FORMAT_PROPERTY

_GLB_START = struct.Struct("<4sIII4s")  # the file's header, and that of its JSON


def export_crowd(path: Path) -> None:
    """The selection changes."""
    people = [
        obj
        for obj in bpy.context.scene.rlmuscle_crowd.people.all_objects
        if is_made(obj) and FORMAT_PROPERTY not in obj
    ]
    scenery = (
        each for obj in (*marked("GROUND"), *marked("OBSTACLE")) for each in (obj, *obj.children_recursive)
    )
    chosen = {obj for obj in (*people, *scenery) if not obj.hide_render}
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in chosen)
    try:
        if path.suffix.lower() == ".glb":
            _write_instanced_gltf(path, [obj for obj in people if obj.select_get()])
        else:
            bpy.ops.wm.usd_export(filepath=str(path), selected_objects_only=True, export_animation=True)
    except RuntimeError as error:
        raise OSError(f"Blender could not export to {path.parent}. {str(error).strip()}") from error


def _write_instanced_gltf(path: Path, objects: list[Object]) -> None:
    """Blender writes a skinned mesh again for each armature, which is slow and large. So all copies but the
    first are exported as one face, and are then given the first's mesh and bind pose."""
    copies = defaultdict(list)
    for obj in objects:
        if obj.type == "MESH" and obj.find_armature():
            copies[obj.data].append(obj)
    with ExitStack() as stack:
        for mesh, (_, *others) in copies.items():
            stack.enter_context(
                temporary.setting(others, "data", stack.enter_context(temporary.block(_one_face(mesh))))
            )
        write_gltf(str(path))
    data = path.read_bytes()
    magic, version, _, length, kind = _GLB_START.unpack_from(data)
    gltf, rest = json.loads(data[_GLB_START.size :][:length]), data[_GLB_START.size + length :]
    nodes = {node["name"]: node for node in gltf["nodes"] if "mesh" in node}
    for first, *others in ([nodes[obj.name] for obj in sharers] for sharers in copies.values()):
        for node in others:
            node["mesh"] = first["mesh"]
            gltf["skins"][node["skin"]]["inverseBindMatrices"] = gltf["skins"][first["skin"]][
                "inverseBindMatrices"
            ]
    text = json.dumps(gltf, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    path.write_bytes(
        _GLB_START.pack(magic, version, _GLB_START.size + len(text) + len(rest), len(text), kind)
        + text
        + rest
    )


def _one_face(mesh: Mesh) -> Mesh:
    """If there is one, a face that no bone moves: for those the exporter adds a joint."""
    stub, editable = temporary.local_copy(mesh), bmesh.new()
    editable.from_mesh(mesh)
    weights = editable.verts.layers.deform.verify()
    loose = (
        face for face in editable.faces if not all(any(vertex[weights].values()) for vertex in face.verts)
    )
    kept = next(loose, next(iter(editable.faces)))
    bmesh.ops.delete(editable, geom=[face for face in editable.faces if face != kept], context="FACES")
    editable.to_mesh(stub)
    editable.free()
    return stub
