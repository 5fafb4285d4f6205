"""What curled, spread or gripping fingers ask of the forearm's muscles."""

from collections.abc import Sequence

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.skeleton import SIDES

FINGERS, THUMB = 0, 1
# The digit, its curl in degrees from where the muscle starts to where it levels off, and the excitation
# there. These are model-labelled estimates for a firm, empty fist and for fingers bent back.
_DRIVES = {
    "flexor_digitorum_profundus": (FINGERS, (15.0, 240.0), 0.35),
    "flexor_digitorum_superficialis": (FINGERS, (45.0, 240.0), 0.3),
    "flexor_pollicis_longus": (THUMB, (15.0, 110.0), 0.3),
    "extensor_digitorum": (FINGERS, (-10.0, -70.0), 0.3),
    "extensor_digiti_minimi": (FINGERS, (-10.0, -70.0), 0.3),
}
GRIP = 1.3  # the flexors' excitation for each body weight that hangs on a hand; an estimate too
FIRMEST_GRIP = 0.7


def finger_excitation(names: Sequence[str], curl: FloatArray, held: FloatArray) -> FloatArray:
    """The least excitation (steps, muscles) for digits at `curl` (steps, sides, 2), in radians, that bear
    `held` (steps, sides) body weights."""
    excitation = np.zeros((len(curl), len(names)), np.float32)
    for index, name in enumerate(names):
        muscle, _, side = name.partition(".")
        if muscle in _DRIVES:
            digit, (start, end), most = _DRIVES[muscle]
            share = (np.degrees(curl[:, SIDES.index(side), digit]) - start) / (end - start)
            grip = np.minimum(GRIP * held[:, SIDES.index(side)], FIRMEST_GRIP) * muscle.startswith("flexor")
            excitation[:, index] = np.maximum(most * np.clip(share, 0.0, 1.0), grip)
    return excitation
