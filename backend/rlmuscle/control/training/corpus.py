"""The clips and bodies on which the policy trains."""

import csv
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rlmuscle.anatomy import measure_height, reference_figure
from rlmuscle.anatomy.atlas import load_atlas
from rlmuscle.body import Body
from rlmuscle.control.muscles import line_muscles
from rlmuscle.control.rigid import MODEL_MASS
from rlmuscle.control.task import Task, prepare_task
from rlmuscle.rig import read_bvh, retarget_motion
from rlmuscle.skeleton import Conditions, Motion

HELD_OUT = ("cmu_05", "cmu_13", "cmu_17", "cmu_29", "cmu_127")
FPS = 30.0


@dataclass(frozen=True)
class ClipEntry:
    path: Path
    category: str
    held_out: bool


@dataclass(frozen=True)
class CorpusConfig:
    bodies: int = 12
    tasks: int = 174
    seconds: float = 2.5  # of each
    height_scale: tuple[float, float] = (0.75, 1.12)
    girth_scale: tuple[float, float] = (0.88, 1.25)
    speed: tuple[float, float] = (0.8, 1.25)
    loaded_share: float = 0.25
    max_load: float = 0.08  # body masses in each hand


def list_clips(motions: Path) -> list[ClipEntry]:
    """The clips that the folder's `index.csv` lists.

    Those of the test subjects are held out. So is every second clip of a category that has one subject, and
    of the lifts, which no test subject makes.
    """
    with (motions / "index.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    held = {row["file"] for row in rows if row["subject"] in HELD_OUT}
    for category in {row["category"] for row in rows}:
        own = [row for row in rows if row["category"] == category]
        if category == "lift" or len({row["subject"] for row in own}) == 1:
            held.update(row["file"] for row in own[1::2])
    return [ClipEntry(motions / row["file"], row["category"], row["file"] in held) for row in rows]


def build_corpus(motions: Path, config: CorpusConfig, seed: int) -> list[Task]:
    """Random stretches of the training clips, as many of each category, at varied size, speed and load."""
    random = np.random.default_rng(seed)
    clips = [clip for clip in list_clips(motions) if not clip.held_out]
    categories = sorted({clip.category for clip in clips})
    bodies = [_random_body(config, random) for _ in range(config.bodies)]
    muscles = [line_muscles(body) for body in bodies]
    tasks = []
    for index in range(config.tasks):
        choices = [clip for clip in clips if clip.category == categories[index % len(categories)]]
        clip, which = choices[random.integers(len(choices))], random.integers(len(bodies))
        body = bodies[which]
        motion = retarget_motion(read_bvh(clip.path), body.figure.skeleton, FPS)
        fps = FPS * random.uniform(*config.speed)
        first = random.integers(max(motion.frames - round(config.seconds * fps), 0) + 1)
        frames = slice(first, first + round(config.seconds * fps))
        load = random.uniform(0.0, config.max_load * body.mass) * (random.random() < config.loaded_share)
        load = max(load, 1e-3)  # models that step in one batch must have the same parts
        stretch = Motion(fps, motion.position[frames], motion.rotation[frames])
        tasks.append(
            prepare_task(muscles[which], stretch, Conditions.carrying({"hand.L": load, "hand.R": load}))
        )
    return tasks


def _random_body(config: CorpusConfig, random: np.random.Generator) -> Body:
    """The atlas, rescaled. It needs no fit, as the lines are the atlas's on every body."""
    atlas, figure = load_atlas(), reference_figure()
    girth = random.uniform(*config.girth_scale)
    scale = random.uniform(*config.height_scale) * np.array([girth, girth, 1.0])
    skeleton = replace(atlas.skeleton, joints=atlas.skeleton.joints * scale, tips=atlas.skeleton.tips * scale)
    atlas = atlas.with_points(atlas.points()[0] * scale)
    figure = replace(figure, skeleton=skeleton, vertices=figure.vertices * scale)
    mass = MODEL_MASS * float(scale.prod())
    return Body(figure, atlas.muscles, atlas.bone_surfaces(), measure_height(figure), mass)
