"""The pipeline as far as the flesh, with the atlas unfitted and made-up activations for the policy's."""

import numpy as np

from rlmuscle import directing
from rlmuscle.anatomy.atlas import load_atlas
from rlmuscle.body import Body, Bones
from rlmuscle.character import Animation
from rlmuscle.control import Effort
from rlmuscle.direction import Direction
from rlmuscle.rig.rotations import X, about
from rlmuscle.rig.tree import descent
from rlmuscle.settings import Settings
from rlmuscle.skeleton import Conditions

EFFORT = 0.2  # of every muscle of the atlas


def bending(character, bone, angles, fps=30.0):
    """One bone turns about X, with all that hangs from it."""
    armature = character.armature
    bone = armature.names.index(bone)
    turns = np.tile(np.eye(4), (len(angles), 1, 1))
    turns[:, :3, :3] = about(X, np.asarray(angles, float))
    turns[:, :3, 3] = armature.heads[bone] - turns[:, :3, :3] @ armature.heads[bone]
    return Animation(fps, np.where(descent(armature.parents)[bone][:, None, None], turns[:, None], np.eye(4)))


def cast(character, animation, settings=None, conditions=None, **direction):
    settings, direction = settings or Settings(), Direction(**direction)
    rig, effort = directing.find_rig(character, None, direction), None
    if directing.is_humanoid(rig.figure):
        atlas = load_atlas()
        body = Body(rig.figure, atlas.muscles, Bones(*atlas.bones.subdivided()), 1.72, 70.0)
        values = np.full((len(animation.transforms), len(atlas.muscles)), EFFORT, np.float32)
        if settings.source == "motion":
            effort = Effort(values, 0 * values, 0 * values, *values[[0, 0, 0]], strides=np.zeros((0, 4)))
    else:
        body = directing.bare_body(rig.figure, settings)
    conditions = conditions or Conditions()
    return directing.direct(character, animation, rig, 1.0, body, effort, conditions, settings, direction)


def by_name(made, values):
    return dict(zip((muscle.name for muscle in made.body.muscles), values.T, strict=True))
