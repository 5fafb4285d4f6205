"""Ways to look at a scene, and a made-up result that can be baked in an instant."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from rlmuscle import wire
from rlmuscle.body import Bones
from rlmuscle.compress import compress
from rlmuscle.results import Chunk, MuscleSurface, TetMesh
from rlmuscle.rig import map_rig
from rlmuscle.settings import Settings
from rlmuscle_blender.baking import Simulated, action_uid, write_bake
from rlmuscle_blender.curves import action_curves
from rlmuscle_blender.delivery import deliver
from rlmuscle_blender.sampling import sample_animation, sample_character
from rlmuscle_blender.space import read_vectors, transform, world_matrix
from rlmuscle_blender.staleness import fingerprint
from rlmuscle_blender.steps import finish

ROOT = Path(__file__).resolve().parents[2]
FRAMES = range(40, 48)
MUSCLES = ("vastus_lateralis.L", "vastus_lateralis.R")


def run_python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=90, **options)


def activate(obj):
    bpy.context.view_layer.objects.active = obj


def shown_vertices(obj, frame):
    """Where Blender puts a mesh's vertices in the world."""
    bpy.context.scene.frame_set(frame)
    mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    return transform(world_matrix(obj), read_vectors(mesh.vertices, "co"))


def skinned(vertices, bones, weights, transforms):
    """Plain linear blend skinning."""
    blend = (transforms[bones] * weights[..., None, None]).sum(axis=1)
    return np.einsum("vij,vj->vi", blend[:, :3, :3], vertices) + blend[:, :3, 3]


def sampled(armature, frames=FRAMES):
    bpy.context.scene.frame_set(frames[0])
    sample = sample_character(armature)
    return sample, sample_animation(armature, sample.space, frames)


def made_up_result(sample, frames=FRAMES):
    """Two square muscles, the left one working, and random corrections in two windows."""
    random, rig = np.random.default_rng(0), map_rig(sample.character)
    square = np.array([[0.05, -0.3, 0.6], [0.45, -0.3, 0.6], [0.45, -0.3, 1.0], [0.05, -0.3, 1.0]])
    vertices = np.concatenate([square, square - [0.5, 0, 0]])
    weights = random.dirichlet(np.ones(len(rig.bones)), 8)
    surface = MuscleSurface(
        MUSCLES, vertices, np.arange(8).reshape(2, 4), np.arange(8) // 4, np.zeros(8), weights
    )
    bones = Bones(vertices[:3] * 0.01, np.array([[0, 1, 2]]), weights[:3])
    activations = np.column_stack([np.linspace(0, 0.3, len(frames)), np.zeros(len(frames))])

    def basis(size, length):
        return wire.Basis(
            random.normal(0, 0.005, (3, size, 3)).astype(np.float32), random.random((length, 3))
        )

    windows = [
        wire.Window(first, tuple(basis(part.vertices, length) for part in sample.parts), basis(8, length))
        for first, length in ((0, 3), (3, len(frames) - 3))
    ]
    return wire.Outcome(rig.bones, surface, bones, activations, len(windows), {}), windows


def bake_made_up(armature, frames=FRAMES):
    sample, animation = sampled(armature, frames)
    outcome, windows = made_up_result(sample, frames)
    write_bake(armature, sample, frames, outcome, windows)
    return sample, animation, outcome, windows


def made_up_delivery(armature, form="compact"):
    """The steps that bake a made-up simulation as the engine would store it, and that simulation."""
    inputs, (sample, animation) = fingerprint(armature), sampled(armature)
    outcome, random = made_up_result(sample)[0], np.random.default_rng(1)
    surface, vertices = outcome.surface, sample.character.skin.vertices
    waves = np.sin(20 * vertices + np.arange(len(FRAMES))[:, None, None]).astype(np.float32)
    bones = np.tile(outcome.carriers, (8, 1))
    muscles = np.array(
        [skinned(surface.vertices, bones, surface.weights, pose) for pose in animation.transforms]
    )
    muscles += random.normal(0, 0.01, muscles.shape)
    on_disk = form in wire.ON_DISK
    chunk = Chunk(0, 0.01 * waves, muscles, 0.0, 0, 0.0, interior=muscles[:, 2:6] if on_disk else None)
    tets = TetMesh(surface.vertices[2:6], np.arange(4)[None], np.zeros(1, int)) if on_disk else None
    job = wire.Job(
        sample.character, animation, Settings(bake_to=form), tuple(p.vertices for p in sample.parts)
    )
    windows = compress([chunk], job, surface, outcome.carriers)
    outcome = replace(outcome, tets=tets, report={"warnings": []})
    result = Simulated(sample, FRAMES, outcome, windows, action_uid(armature))
    return deliver(armature.session_uid, result, inputs, form), (sample, animation, outcome, chunk)


def deliver_made_up(armature, form="compact"):
    steps, flesh = made_up_delivery(armature, form)
    finish(steps)
    return flesh


def snapshot():
    """All that a bake could disturb, as plain values."""
    data, scene = bpy.data, bpy.context.scene
    kinds = "actions armatures collections materials meshes node_groups objects shape_keys".split()  # noqa: SIM905

    def animation(owner):
        playing = owner.animation_data
        return playing and (playing.action and playing.action.name, [t.name for t in playing.nla_tracks])

    def describe(obj):
        modifiers = [(m.name, m.show_viewport, m.show_render) for m in obj.modifiers]
        shown = (obj.hide_viewport, obj.hide_render, obj.visible_get(), obj.select_get())
        shape = obj.type == "MESH" and read_vectors(obj.data.vertices, "co").tobytes()
        return (
            modifiers,
            shown,
            shape,
            obj.active_shape_key_index,
            set(obj.keys()) - {"rlmuscle"},
            animation(obj),
        )

    def describe_keys(keys):
        blocks = [(k.name, k.mute, read_vectors(k.points, "co").tobytes()) for k in keys.key_blocks]
        return blocks, animation(keys)

    return {
        "names": {kind: getattr(data, kind).keys() for kind in kinds},
        "objects": [describe(obj) for obj in data.objects],
        "keys": [describe_keys(keys) for keys in data.shape_keys],
        "curves": [[(c.data_path, len(c.keyframe_points)) for c in action_curves(a)] for a in data.actions],
        "poses": [armature.pose_position for armature in data.armatures],
        "frames": (scene.frame_current, scene.frame_start, scene.frame_end),
    }
