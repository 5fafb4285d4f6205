"""The optimiser that shares joint torques out among muscles.

    minimise    sum (activation - preferred)^2 / freedom  +  sum reserve^2 / slack
    subject to  gain @ activation + reserve = torque,     0 < activation < 1

It is solved in the dual, which has one price per joint axis however many muscles there are:
activation = clip(preferred + freedom * gain' price), and reserve = slack * price. The clip is smooth, so a
muscle fades in and out, and Newton's method needs a step or two from the last instant's prices.
"""

from dataclasses import dataclass

import numpy as np

from rlmuscle.arrays import FloatArray

SOFTNESS = np.float32(0.015)  # of the clip; a muscle with nothing to do keeps half of it as tone
TOLERANCE = 0.01  # of activation: Newton's method stops after a step that changes none by more
MAX_ITERATIONS = 30
_STEP_LENGTHS = np.array([0.0, 0.003, 0.02, 0.1, 0.3, 0.6, 1.0], np.float32)


@dataclass(frozen=True)
class Problem:
    """A batch of instants."""

    gain: FloatArray  # (batch, axes, muscles), N m at full activation
    preferred: FloatArray  # (batch, muscles)
    freedom: FloatArray  # (batch, muscles)
    slack: FloatArray  # (batch, axes), (N m)^2


def allocate(problem: Problem, torque: FloatArray, price: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Activations (batch, muscles) and prices (batch, axes), starting from a guess at the prices."""
    price, torque = price.astype(np.float32), torque.astype(np.float32)
    drive = problem.preferred + problem.freedom * pull(problem.gain, price)
    gain, freedom, slack = problem.gain, problem.freedom, problem.slack
    rows = np.arange(len(price))
    diagonal = np.arange(price.shape[1])
    for _ in range(MAX_ITERATIONS):
        now = drive[rows]
        activation = _clip(now)
        unmet = torque[rows] - slack * price[rows]
        hessian = (gain * (freedom * _clip_slope(now))[:, None]) @ gain.swapaxes(1, 2)
        hessian[:, diagonal, diagonal] += slack
        step = np.linalg.solve(hessian, (unmet - turn(gain, activation))[..., None])[..., 0]

        # The dual is concave: go to where its slope along the step is zero.
        step_pull = pull(gain, step)
        trials = _clip(now[:, None] + _STEP_LENGTHS[:, None] * (freedom * step_pull)[:, None])
        slopes = (unmet * step).sum(1)[:, None] - _STEP_LENGTHS * (slack * step * step).sum(1)[:, None]
        length = _first_zero(slopes - turn(trials, step_pull))[:, None]
        price[rows] += length * step
        drive[rows] += length * freedom * step_pull

        going = np.abs(trials[:, -1] - activation).max(axis=1) > TOLERANCE
        if not going.any():
            break
        if not going.all():
            rows, gain, freedom, slack = rows[going], gain[going], freedom[going], slack[going]
    return _clip(drive), price


def turn(arms: FloatArray, tension: FloatArray) -> FloatArray:
    """The product (batch, axes) of matrices (batch, axes, muscles) with vectors (batch, muscles)."""
    return (arms @ tension[..., None])[..., 0]


def pull(arms: FloatArray, rotation: FloatArray) -> FloatArray:
    """The transpose of `turn`: from (batch, axes) to (batch, muscles)."""
    return (rotation[:, None] @ arms)[:, 0]


def _clip(x: FloatArray) -> FloatArray:
    low, high = np.sqrt(x * x + SOFTNESS**2), np.sqrt((x - 1) ** 2 + SOFTNESS**2)
    return np.clip(0.5 + (x - 0.5) / (low + high), 0.0, 1.0)


def _clip_slope(x: FloatArray) -> FloatArray:
    return 0.5 * (x / np.sqrt(x * x + SOFTNESS**2) - (x - 1) / np.sqrt((x - 1) ** 2 + SOFTNESS**2))


def _first_zero(slopes: FloatArray) -> FloatArray:
    """Where falling values (batch, step lengths) reach zero, or the full step if they do not."""
    left, right = slopes[:, :-1], slopes[:, 1:]
    ahead = np.clip(left / np.maximum(left - right, np.float32(1e-20)), 0.0, 1.0)
    return ahead @ np.diff(_STEP_LENGTHS)
