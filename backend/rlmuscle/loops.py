"""A short cycle is simulated between repeats of itself, so that its activations loop and its gait shows."""

import numpy as np

from rlmuscle.skeleton import Motion

LONGEST = 4.0  # s
SEAM = 0.5  # the mismatch allowed where a cycle's ends meet, in typical changes from frame to frame


def between_repeats(motion: Motion) -> tuple[Motion, slice]:
    """The motion with a repeat on each side if it is a cycle, and where its own frames then lie."""
    if not 4 <= motion.frames <= LONGEST * motion.fps:
        return motion, slice(None)
    position, rotation = motion.position, motion.rotation
    allowed = SEAM * np.abs(np.diff(rotation, axis=0)).mean()
    if np.abs(rotation[-1] - rotation[0]).mean() < allowed:  # the last frame repeats the first
        period, end = motion.frames - 1, position[-1, 0]
    elif np.abs(2 * rotation[-1] - rotation[-2] - rotation[0]).mean() < allowed:
        period, end = motion.frames, 2 * position[-1, 0] - position[-2, 0]
    else:
        return motion, slice(None)
    repeat, frame = np.divmod(np.arange(-period, 2 * period), period)
    travel = repeat[:, None, None] * (end - position[0, 0])
    return Motion(motion.fps, position[frame] + travel, rotation[frame]), slice(
        period, period + motion.frames
    )
