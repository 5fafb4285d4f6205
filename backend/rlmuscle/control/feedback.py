"""The torques that a controller may add to inverse dynamics, and a fixed law that mixes them."""

from collections.abc import Callable

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.control.allocation import turn
from rlmuscle.control.dynamics import Request, Senses

RESPONSE = 0.1  # s, the time in which a unit of each feedback term would undo an error

Controller = Callable[[Senses], Request]

# The best that `training.teacher` finds.
FIXED_GAINS = np.array([3.4, 2.6, 3.6, 0.75, 1.0, 0.8, 0.15], np.float32)


def feedback_terms(senses: Senses) -> FloatArray:
    """Seven torques (batch, axes, 7), N m, that are all zero while a body holds a pose exactly."""
    terms = (
        turn(senses.inertia, senses.error) / RESPONSE**2,
        turn(senses.inertia, senses.error_rate) / RESPONSE,
        turn(senses.damping, senses.error) / RESPONSE,
        senses.wanted[0] - senses.present,  # this and the rest make up for the lag of activation
        *np.diff(senses.wanted, axis=0),
    )
    return np.stack(terms, axis=-1)


def fixed_feedback(senses: Senses, gains: FloatArray = FIXED_GAINS) -> Request:
    """Inverse dynamics with the same gains on every axis: the policy's first teacher."""
    return Request(senses.wanted[0] + feedback_terms(senses) @ gains)
