"""`rlmuscle demo --crowd`."""

from argparse import Namespace
from pathlib import Path

import bpy
from bpy.types import Object
from mathutils import Vector

from rlmuscle.files import staged

from .commands import save_blend, warn
from .console import quiet, run_steps
from .crowd import simulate_crowd
from .crowd_staging import stage_scene

SCENE = Path(__file__).with_suffix(".toml")
_VIEWS = {  # from where, at what, and with what lens (mm)
    "above": ((3.0, -17.0, 19.0), (0.0, -0.5, 0.0), 36.0),
    "eye": ((1.5, -9.5, 1.65), (0.0, 0.0, 1.1), 30.0),
}
_ASPECT, _SAMPLES = 1.6, 12
_SKY = (0.5, 0.62, 0.8, 1.0)


def demo(options: Namespace) -> None:
    options.output.mkdir(parents=True, exist_ok=True)
    blend, pictures = (
        options.output / "crowd.blend",
        [options.output / f"crowd-{view}.png" for view in _VIEWS],
    )
    with staged([blend, *pictures]) as drafts:
        with quiet():
            stage_scene(SCENE)
        report = run_steps(simulate_crowd())
        print("Rendering the pictures...")
        with quiet():
            scene = bpy.context.scene
            light_scene(options.picture_height)
            scene.frame_set(scene.frame_end * 3 // 5)
            for view, path in zip(_VIEWS, pictures, strict=True):
                scene.camera = add_camera(view.title(), *_VIEWS[view])
                bpy.ops.render.render()
                bpy.data.images["Render Result"].save_render(str(drafts[path]))
            scene.frame_set(scene.frame_start)
        save_blend(drafts[blend])
    warn(report["warnings"])
    print(f"Walked {report['people']} people. Wrote {', '.join(map(str, (blend, *pictures)))}")


def light_scene(pixels: int) -> None:
    scene = bpy.context.scene
    sun = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.rotation_euler = 2.5, (0.7, 0.0, -0.8)
    scene.collection.objects.link(sun)
    scene.world = bpy.data.worlds.new("Sky")
    if scene.world.node_tree is None:
        scene.world.use_nodes = True
    next(node for node in scene.world.node_tree.nodes if node.type == "BACKGROUND").inputs[
        "Color"
    ].default_value = _SKY
    scene.render.engine, scene.cycles.samples, scene.cycles.max_bounces = "CYCLES", _SAMPLES, 2
    scene.render.resolution_x, scene.render.resolution_y = round(_ASPECT * pixels), pixels


def add_camera(name: str, place: tuple[float, ...], target: tuple[float, ...], lens: float) -> Object:
    camera = bpy.data.objects.new(name, bpy.data.cameras.new(name))
    camera.location, camera.data.lens = place, lens
    camera.rotation_euler = (Vector(place) - Vector(target)).to_track_quat("Z", "Y").to_euler()
    bpy.context.scene.collection.objects.link(camera)
    return camera
