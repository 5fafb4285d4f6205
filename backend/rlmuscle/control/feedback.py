"""The torques that a controller may add to inverse dynamics, and a fixed law that mixes them."""

from collections.abc import Callable

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.control.allocation import turn
from rlmuscle.control.dynamics import Senses

RESPONSE = 0.1  # s, the time in which a unit of each feedback term would undo an error

# Maps what the body senses to the active torque (batch, axes) to ask of its muscles.
Controller = Callable[[Senses], FloatArray]

# The best found by coordinate search on the training reward.
FIXED_GAINS = np.array([3.4, 4.0, 2.4, 0.5, 0.65, 0.35], np.float32)


def feedback_terms(senses: Senses) -> FloatArray:
    """Six torques (batch, axes, 6), N m, that are all zero while a body holds a pose exactly."""
    now, soon, later = senses.wanted
    terms = (
        turn(senses.inertia, senses.error) / RESPONSE**2,
        turn(senses.inertia, senses.error_rate) / RESPONSE,
        turn(senses.damping, senses.error) / RESPONSE,
        now - senses.present,  # these three make up for the lag of activation
        soon - now,
        later - soon,
    )
    return np.stack(terms, axis=-1)


def fixed_feedback(senses: Senses) -> FloatArray:
    """Inverse dynamics with the same gains on every axis: the policy's first teacher."""
    return senses.wanted[0] + feedback_terms(senses) @ FIXED_GAINS
