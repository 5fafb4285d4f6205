"""The one Hill muscle law, shared by the line muscles and the fibres of the flesh.

Lengths are in optimal fibre lengths, velocities in optimal lengths a second, and forces in units of
the peak isometric force. The curves have the forms of OpenSim's `Thelen2003Muscle`.

Every function is branch-free float32 arithmetic, so it takes NumPy arrays as they are, and
`rlmuscle.compute` can compile it for the CPU and for CUDA.
"""

import numpy as np

from rlmuscle.arrays import Real

f32 = np.float32

ACTIVE_WIDTH = f32(0.45)
PASSIVE_SHAPE = f32(4.0)
PASSIVE_STRAIN = f32(0.6)  # of a fibre whose passive force is 1
PASSIVE_SCALE = f32(1.0 / np.expm1(PASSIVE_SHAPE))
MAX_VELOCITY = f32(10.0)
VELOCITY_SHAPE = f32(0.25)
ECCENTRIC_FORCE = f32(1.4)
TENDON_STRAIN = f32(0.049)  # of a tendon whose force is 1 (OpenSim's default)
ACTIVATION_TIME = f32(0.015)  # s
DEACTIVATION_TIME = f32(0.050)  # s


def decay(x: Real) -> Real:
    """exp(-x) to 0.1% for |x| <= 8, as a rational function: a call to exp would stop SIMD."""
    y = x * f32(1.0 / 8.0)
    even = f32(1.0) + y * y * f32(0.1)
    odd = y * (f32(0.5) + y * y * f32(1.0 / 120.0))
    root = (even - odd) / (even + odd)
    root = root * root
    root = root * root
    return root * root


def active_force_length(length: Real) -> Real:
    """Isometric force of a fully active fibre."""
    strain = length - f32(1.0)
    return decay(np.minimum(strain * strain / ACTIVE_WIDTH, f32(16.0)))


def passive_force_length(length: Real) -> Real:
    """Force of a relaxed fibre: zero up to the optimal length, and linear once it has reached 1."""
    strain = np.maximum(length - f32(1.0), f32(0.0))
    curved = np.minimum(strain, PASSIVE_STRAIN)
    force = (decay(-curved * PASSIVE_SHAPE / PASSIVE_STRAIN) - f32(1.0)) * PASSIVE_SCALE
    return force + passive_stiffness(force) * (strain - curved)


def passive_stiffness(force: Real) -> Real:
    """Slope of the passive curve where a stretched fibre gives `force`."""
    return (np.minimum(force, f32(1.0)) + PASSIVE_SCALE) * PASSIVE_SHAPE / PASSIVE_STRAIN


def force_velocity(velocity: Real) -> Real:
    """Factor on the active force: 0 at the fastest shortening, 1 when still, 1.4 in fast lengthening."""
    shortening = np.minimum(np.maximum(-velocity / MAX_VELOCITY, f32(0.0)), f32(1.0))
    lengthening = np.maximum(velocity / MAX_VELOCITY, f32(0.0)) * (f32(2.0) + f32(2.0) / VELOCITY_SHAPE)
    gain = ECCENTRIC_FORCE - f32(1.0)
    concentric = (f32(1.0) - shortening) / (f32(1.0) + shortening / VELOCITY_SHAPE)
    return concentric + gain * lengthening / (gain + lengthening)


def fibre_force(activation: Real, length: Real, velocity: Real) -> Real:
    """Active and passive force together."""
    active = activation * active_force_length(length) * force_velocity(velocity)
    return active + passive_force_length(length)


def activate(activation: Real, excitation: Real, seconds: Real) -> Real:
    """Activation after following `excitation` for some time: it rises faster than it falls."""
    slowing = f32(0.5) + f32(1.5) * activation
    gap = excitation - activation
    rise = f32(1.0) - decay(np.minimum(seconds / (ACTIVATION_TIME * slowing), f32(16.0)))
    fall = f32(1.0) - decay(np.minimum(seconds * slowing / DEACTIVATION_TIME, f32(16.0)))
    return activation + rise * np.maximum(gap, f32(0.0)) + fall * np.minimum(gap, f32(0.0))
