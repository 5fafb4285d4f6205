"""The gait table: mean captured strides (speeds, PHASES + 1, CHANNELS), from standing to jogging.

A stride starts as the left heel strikes. Lengths are in leg lengths; speeds and rates are those of a body
whose legs are `LEG` long. The channels that describe one foot are the left foot's.
"""

import numpy as np
from numba import njit

from rlmuscle.arrays import FloatArray
from rlmuscle.crowd.joints import ANGLES

SPEEDS = np.array([0.0, 0.8, 1.25, 1.8, 2.2, 3.2])  # m/s; the last two are jogs
PHASES = 32
# After the hinges' angles come:
PITCH, ROLL, YAW = ANGLES, ANGLES + 1, ANGLES + 2  # of the pelvis
FOOT_PITCH = ANGLES + 3  # positive with the toes down
AHEAD = ANGLES + 4  # how far the ankle is ahead of the hip
PROGRESS = ANGLES + 5  # of the foot, from 0 at one foothold to 1 at the next
CLEARANCE = ANGLES + 6  # under the sole
RATE = ANGLES + 7  # strides a second
DUTY = ANGLES + 8  # the share of the stride for which the foot is down
CHANNELS = ANGLES + 9


@njit(cache=True)
def look_up(table: FloatArray, speed: float, phase: float, row: FloatArray) -> None:
    """Fill `row` with the channels at a speed and a phase from 0 to 1."""
    node = 0
    while node < len(SPEEDS) - 2 and speed > SPEEDS[node + 1]:
        node += 1
    faster = min((speed - SPEEDS[node]) / (SPEEDS[node + 1] - SPEEDS[node]), 1.0)
    sample = min(int(phase * PHASES), PHASES - 1)
    later = phase * PHASES - sample
    for channel in range(CHANNELS):
        slow = (1 - later) * table[node, sample, channel] + later * table[node, sample + 1, channel]
        fast = (1 - later) * table[node + 1, sample, channel] + later * table[node + 1, sample + 1, channel]
        row[channel] = slow + faster * (fast - slow)


@njit(cache=True)
def rocker(pitch: float, heel: float, ball: float, depth: float) -> tuple[float, float]:
    """How far ahead and how high the ankle is, when a foot tips by `pitch` on its heel or its ball."""
    pivot = ball if pitch > 0.0 else -heel
    return pivot * (1 - np.cos(pitch)) + depth * np.sin(pitch), pivot * np.sin(pitch) + depth * np.cos(pitch)
