"""How the host poses the skin, in the form that the flesh stage takes."""

import numpy as np

from rlmuscle.character import Animation, Character
from rlmuscle.look import Skinning


def rig_skinning(character: Character, animation: Animation, scale: float = 1.0) -> Skinning:
    """For a body `scale` times as large as the character. Each joint of a bendy bone counts as a bone."""
    skin = character.skin
    if skin.bends is not None and animation.bends is not None:
        bones, weights = skin.bends.bones, skin.bends.weights
        transforms = np.concatenate([animation.transforms, animation.bends], axis=1)
    else:
        bones, weights, transforms = skin.bones, skin.weights, animation.transforms.copy()
    transforms[..., :3, 3] *= scale
    return Skinning(bones, weights, transforms, skin.dual)
