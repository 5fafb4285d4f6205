"""The stride that the servos are asked for, before the policy corrects it.

It is the gait table, bent to the body as it really is: each swinging foot aims at a foothold that would
bring the body to the wanted velocity, clears the ground on the way, and is reached by inverse kinematics.
It runs `LEAD` frames ahead of the body, because the servos lag by that much.
Its gains were found by an evolution strategy, and then moved towards what looks natural.
"""

import cmath
import math

import numpy as np
from numba import njit

from rlmuscle.arrays import FloatArray
from rlmuscle.crowd import cycles
from rlmuscle.crowd.build import LEG
from rlmuscle.crowd.cycles import look_up, rocker
from rlmuscle.crowd.footholds import best_shift, foothold, hump, side_shift, swing_height
from rlmuscle.crowd.joints import ANGLE, ANGLES, LEGS
from rlmuscle.crowd.kinematics import clamp, orient, outward, reach, wrapped
from rlmuscle.crowd.physics import FPS, Record
from rlmuscle.skeleton import INDEX

LEAD = 2
STANDING_PHASE = 0.09  # both feet are down, here and half a stride later
TURN_RATE = 3.0  # rad/s
TOE_OUT = 0.08  # rad
THIGHS = (INDEX["thigh.L"], INDEX["thigh.R"])
_SPREAD = (ANGLE["upper_arm.L Y"], ANGLE["upper_arm.R Y"])

# Places and level vectors are complex. Arrays of two are by side; of two by two, by side and then for the
# foothold that the foot has left or stands on, and the one that it aims at.
STRIDE = np.dtype(
    [
        ("leg", "f8"),  # m
        ("sole", "f8", (3,)),
        ("depth", "f8"),
        ("width", "f8"),  # m, from the midline to each foothold
        ("spread", "f8"),  # rad, that takes the arms clear of wide hips
        ("wanted", "c16"),  # m/s
        ("facing", "f8"),  # rad from +X, wanted
        ("phase", "f8"),
        ("stepping", "?"),
        ("heading", "f8"),  # rad from +X
        ("turning", "f8"),  # rad/s
        ("speed", "f8"),  # m/s, at which the table is read
        ("rate", "f8"),  # strides a second
        ("grade", "f8"),  # of the ground, in the direction of travel
        ("care", "f8"),  # 1 allows for steep ground as below; training starts with 0
        ("wary", "?"),  # of risers, and of edges along the foot; training starts without
        ("aside", "f8", (2,)),
        ("up", "f8"),  # from 0 on the level to 1 on stairs that go up
        ("down", "f8"),
        ("steep", "f8"),  # either way, or across
        ("base", "f8"),  # m, the height of the ground that the pelvis stands over
        ("swinging", "i8", (2,)),
        ("place", "c16", (2, 2)),
        ("level", "f8", (2, 2)),  # m
        ("yaw", "f8", (2, 2)),
        ("slope", "c16", (2, 2)),  # ahead and to the left
        ("free", "c16", (2,)),  # where the foot would land on even ground
        ("shift", "f8", (2,)),
        ("hump", "f8", (2,)),
        ("rows", "f8", (2, cycles.CHANNELS)),  # of the table, at each foot's phase
        ("frame", "f8", (3, 3)),  # scratch space
        ("angles", "f8", (ANGLES,)),  # the result
    ],
    align=True,
)


@njit(cache=True)
def _ease(value: float, start: float, end: float) -> float:
    share = clamp((value - start) / (end - start), 0.0, 1.0)
    return share * share * (3 - 2 * share)


@njit(cache=True)
def _sole(stride: Record) -> tuple[float, float, float]:
    return stride.sole[0], stride.sole[1], stride.sole[2]


@njit(cache=True)
def _lay(stride: Record, tile: FloatArray, side: int, which: int, share: float) -> None:
    """Take a share of the way to the height and slope of the ground at a foothold."""
    ahead = cmath.rect(1.0, stride.yaw[side, which])
    level, along, across = foothold(tile, stride.place[side, which], ahead, _sole(stride))
    stride.level[side, which] += share * (level - stride.level[side, which])
    stride.slope[side, which] += share * (complex(along, across) - stride.slope[side, which])


@njit(cache=True)
def stand(
    stride: Record, body: Record, tile: FloatArray, table: FloatArray, place: complex, heading: float
) -> None:
    """Stand a body still at a place."""
    stride.phase, stride.stepping, stride.heading, stride.facing = STANDING_PHASE, False, heading, heading
    stride.wanted, stride.turning, stride.speed, stride.rate, stride.grade = 0j, 0.0, 0.0, 0.0, 0.0
    ahead = cmath.rect(1.0, heading)
    for side in range(2):
        sign = 1 - 2 * side
        look_up(table, 0.0, STANDING_PHASE + side / 2, stride.rows[side])
        stride.swinging[side], stride.shift[side], stride.hump[side] = False, 0.0, 0.0
        for which in range(2):
            offset = complex(stride.rows[side, cycles.AHEAD] * stride.leg, sign * stride.width)
            stride.place[side, which], stride.yaw[side, which] = (
                place + ahead * offset,
                heading + sign * TOE_OUT,
            )
            _lay(stride, tile, side, which, 1.0)
    stride.base = min(stride.level[0, 0], stride.level[1, 0])
    body.qvel[:] = body.velocity[:] = 0.0
    body.qpos[0], body.qpos[1], body.qpos[2] = (
        place.real,
        place.imag,
        stride.base + stride.depth + 0.995 * stride.leg,
    )
    half, pitch = heading / 2 + math.pi / 4, stride.rows[0, cycles.PITCH] / 2
    body.qpos[3], body.qpos[4] = math.cos(half) * math.cos(pitch), math.cos(half) * math.sin(pitch)
    body.qpos[5], body.qpos[6] = math.sin(half) * math.sin(pitch), math.sin(half) * math.cos(pitch)
    _pose(stride, body)
    for angle in range(ANGLES):
        body.qpos[7 + angle] = stride.angles[angle]


@njit(cache=True)
def advance(
    stride: Record, body: Record, tile: FloatArray, table: FloatArray, haste: float, nudge: complex
) -> None:
    """Go on by a frame. The policy's `haste` multiplies the rate, and its `nudge` (m) moves the footholds."""
    pace = math.sqrt(stride.leg / LEG)  # Froude's law: speeds and times go with it
    velocity = complex(body.velocity[0], body.velocity[1])
    ahead = cmath.rect(1.0, stride.heading)
    stray, askew = (velocity - stride.wanted) / ahead, wrapped(stride.facing - stride.heading)
    before = stride.phase
    moving = abs(stride.wanted) > 0.14 * pace or abs(askew) > 0.3 or abs(stray) > 0.3 * pace
    if moving and not stride.stepping:
        leftward = (
            (velocity / ahead).imag
            + 0.1 * askew
            - 0.05 * ((stride.place[0, 0] - stride.place[1, 0]) / ahead).real
        )
        stride.stepping, stride.phase = True, STANDING_PHASE + 0.5 * (leftward > 0.0)
        before = stride.phase

    turning = clamp(6.0 * askew, -TURN_RATE, TURN_RATE) * stride.stepping
    stride.turning += 0.4 * (turning - stride.turning)
    stride.heading += stride.turning / FPS
    speed = max((stride.wanted / ahead).real, 0.0) * 0.6 + 0.4 * max((velocity / ahead).real, 0.0)
    stride.up = stride.care * clamp(2.0 * stride.grade, 0.0, 1.0)
    stride.down = stride.care * clamp(-2.0 * stride.grade, 0.0, 1.0)
    uneven = stride.care * min(abs(stride.level[0, 0] - stride.level[1, 0]) / (0.2 * stride.leg), 1.0)
    stride.steep += 0.2 * (max(stride.up, stride.down, uneven) - stride.steep)
    shortening = 2.2 - 0.4 * stride.up - 0.8 * stride.down  # of steps, on steep ground
    hurry = 1.0 + shortening * min(stride.grade**2, 0.4) * min(speed / (0.6 * pace), 1.0)
    stride.speed += 0.25 * (speed / (pace * hurry) - stride.speed)
    look_up(table, stride.speed, stride.phase, stride.rows[0])
    stride.rate = (
        stride.rows[0, cycles.RATE]
        * hurry
        * haste
        * (1 + 0.35 * max(1 - stride.speed, 0.0))
        * (1 + (1.0 - 0.4 * stride.steep) * min(abs(stray), 1.0) ** 2)
        / pace
    )
    if stride.stepping:
        stride.phase = (stride.phase + stride.rate / FPS) % 1.0
        apart = (stride.place[0, 0] - stride.place[1, 0]) / ahead
        tidy = abs(apart.real) < 0.25 * stride.leg and stride.width < apart.imag < 4 * stride.width
        if not moving and tidy and before % 0.5 < STANDING_PHASE <= stride.phase % 0.5:
            stride.stepping, stride.phase = False, STANDING_PHASE + 0.5 * (stride.phase >= 0.5)
    base = min(stride.level[0, 0], stride.level[1, 0])
    for side in range(2):
        phase = (stride.phase + side / 2) % 1.0
        look_up(table, stride.speed, phase, stride.rows[side])
        duty = stride.rows[side, cycles.DUTY]
        if stride.swinging[side] and phase < 0.25:
            stride.swinging[side] = False
            stride.place[side, 0], stride.level[side, 0] = stride.place[side, 1], stride.level[side, 1]
            stride.yaw[side, 0], stride.slope[side, 0] = stride.yaw[side, 1], stride.slope[side, 1]
        if phase > duty or stride.swinging[side]:
            _aim(stride, body, tile, side, phase, nudge)
            landed = min(stride.level[side, 1], stride.level[1 - side, stride.swinging[1 - side]])
            if phase > 0.5:
                base += _ease(phase, 0.5, 0.97 + 0.18 * stride.steep) * (landed - base)
        elif 0.08 < phase < 0.62 * duty or not stride.stepping:
            _settle(stride, body, tile, side)
    stride.base += 0.6 * (base - stride.base)
    _pose(stride, body)


@njit(cache=True)
def _settle(stride: Record, body: Record, tile: FloatArray, side: int) -> None:
    """Move a standing foot's foothold to where the foot has really landed."""
    foot = THIGHS[side] + 2
    front = complex(-body.turns[foot, 0, 1], -body.turns[foot, 1, 1])
    ball = complex(body.joints[foot + 1, 0], body.joints[foot + 1, 1])
    stride.yaw[side, 0] += 0.5 * wrapped(cmath.phase(front) - stride.yaw[side, 0])
    stride.place[side, 0] += 0.5 * (
        ball - cmath.rect(stride.sole[1], stride.yaw[side, 0]) - stride.place[side, 0]
    )
    _lay(stride, tile, side, 0, 0.5)
    real = (
        min(body.places[4 * side, 2], body.places[4 * side + 1, 2]) - body.balls[0, 3] + 0.2 * stride.sole[1]
    )
    stride.level[side, 0] -= stride.care * max(stride.level[side, 0] - real, 0.0)  # it missed the tread


@njit(cache=True)
def _aim(stride: Record, body: Record, tile: FloatArray, side: int, phase: float, nudge: complex) -> None:
    """Choose a swinging foot's foothold. The faster the body goes than it should, the further on it lies."""
    first = not stride.swinging[side]
    stride.swinging[side] = True
    if phase > 0.96 and not first:
        return
    sign, pace, duty = 1 - 2 * side, math.sqrt(stride.leg / LEG), stride.rows[side, cycles.DUTY]
    remaining = (1.0 - phase) / stride.rate + LEAD / FPS
    heading = stride.heading + stride.turning * min(remaining, 0.25)
    ahead = cmath.rect(1.0, heading)
    velocity, wanted = complex(body.velocity[0], body.velocity[1]) / ahead, stride.wanted / ahead
    stray = velocity - wanted
    half_stance = (0.39 - 0.38 * (0.62 - duty)) * duty / stride.rate
    offset = wanted * (remaining + half_stance) + complex(1.1 * stray.real, 1.15 * stray.imag) * remaining
    offset += pace * complex(0.13 * stray.real, 0.135 * stray.imag) + nudge
    offset += complex(-0.08 * stride.leg, sign * (stride.width - 0.025 * pace))
    offset += stride.leg * (0.06 * stride.up + 0.075 * stride.down) + 0.04 * stride.steep * stray.real
    offset -= 0.04 * stride.wary * stride.up * stride.leg
    pelvis = complex(body.qpos[0], body.qpos[1])
    other = (stride.place[1 - side, stride.swinging[1 - side]] - pelvis) / ahead
    offset -= 1j * 0.9 * other.imag * remaining / pace  # it falls away from the other foot
    stretch = offset - velocity * remaining
    offset -= stretch * max(1.0 - 0.62 * stride.leg / max(abs(stretch), 1e-6), 0.0)
    least = 1.3 * stride.width - 0.4 * max(abs(stray.imag) - 0.25, 0.0) - 0.1 * abs(stride.turning)
    offset += 1j * sign * max(least - sign * (offset - other).imag, 0.0)

    share = 1.0 if first else 0.6
    stride.free[side] += share * (pelvis + ahead * offset - stride.free[side])
    stride.yaw[side, 1] = heading + sign * TOE_OUT
    if phase < 0.9 or first:
        before = 0.0 if first else ((stride.place[side, 1] - stride.free[side]) / ahead).real
        margin = (0.08 * stride.wary - 0.15) * stride.sole[1] * stride.up
        stride.shift[side] = best_shift(
            tile, stride.free[side] + margin * ahead, ahead, _sole(stride), before
        )
        shifted, before = stride.free[side] + stride.shift[side] * ahead, 0.0 if first else stride.aside[side]
        stride.aside[side] = side_shift(tile, shifted, ahead, _sole(stride), before) if stride.wary else 0.0
    stride.place[side, 1] = stride.free[side] + complex(stride.shift[side], stride.aside[side]) * ahead
    _lay(stride, tile, side, 1, share)
    start, end, low, high = (
        stride.place[side, 0],
        stride.place[side, 1],
        stride.level[side, 0],
        stride.level[side, 1],
    )
    needed = hump(tile, start, end, low, high, ahead, _sole(stride))
    if stride.wary:
        for edge in (0.35j * stride.sole[1] * ahead, -0.35j * stride.sole[1] * ahead):
            needed = max(needed, hump(tile, start + edge, end + edge, low, high, ahead, _sole(stride)) - 0.03)
    needed += stride.care * (0.35 * clamp(high - low, 0.0, 0.2) + 0.2 * clamp(low - high, 0.0, 0.2))
    stride.hump[side] += share * (needed - stride.hump[side])


@njit(cache=True)
def _pose(stride: Record, body: Record) -> None:
    """A standing leg holds the pelvis as the table has it. A swinging leg starts from the pelvis as it is."""
    table, frame = stride.rows[0], stride.frame
    for angle in range(ANGLES):
        stride.angles[angle] = table[angle]
    velocity = complex(body.velocity[0], body.velocity[1])
    pelvis = complex(body.qpos[0], body.qpos[1]) + (velocity + stride.wanted) * (0.32 * LEAD / FPS)
    root = body.turns[0]
    real_heading = math.atan2(root[1, 0], root[0, 0]) - math.pi / 2
    real_pitch, real_roll = math.asin(clamp(root[2, 1], -1.0, 1.0)), math.atan2(-root[2, 0], root[2, 2])
    heading = stride.heading + table[cycles.YAW]
    pitch, roll = table[cycles.PITCH] + 0.25 * clamp(stride.grade, 0.0, 0.6), table[cycles.ROLL]
    pitch -= 0.04 * stride.up + 0.08 * stride.down
    for side in range(2):
        sign, row, phase = 1 - 2 * side, stride.rows[side], (stride.phase + side / 2) % 1.0
        duty, swinging = row[cycles.DUTY], stride.swinging[side]
        loose = 1.0 - _ease(phase, 0.0, 0.08) * _ease(phase, duty + 0.1, duty - 0.02)
        orient(
            frame,
            heading + loose * wrapped(real_heading - heading),
            pitch + loose * (real_pitch - pitch),
            roll + loose * (real_roll - roll) + (1 - loose) * sign * 0.11 * stride.swinging[1 - side],
        )
        progress = row[cycles.PROGRESS] if swinging else 0.0
        progress += 0.2 * stride.steep * progress * (1.0 - progress)
        # Going up, the foot lifts before it goes forward, or its toes would catch the riser.
        climb = (
            stride.wary * swinging * clamp((stride.level[side, 1] - stride.level[side, 0]) / 0.1, 0.0, 1.0)
        )
        swung = clamp((phase - duty) / (1 - duty), 0.0, 1.0)
        risen = progress + climb * max(min(1.8 * swung, 0.6) - progress, 0.0)
        progress += climb * 0.3 * progress * (1.0 - progress)
        place = stride.place[side, 0] + progress * (stride.place[side, 1] - stride.place[side, 0])
        slope = stride.slope[side, 0] + progress * (stride.slope[side, 1] - stride.slope[side, 0])
        yaw = stride.yaw[side, 0] + progress * wrapped(stride.yaw[side, 1] - stride.yaw[side, 0])
        level = swing_height(risen, stride.level[side, 0], stride.level[side, 1], stride.hump[side])
        tip = row[cycles.FOOT_PITCH]
        if tip < 0.0:
            tip *= 1.0 - min(1.5 * abs(stride.grade), 0.9)  # on steep ground, feet land flat
        tip += 0.08 * stride.down * progress - 0.15 * stride.up * max(tip, 0.0)
        tip -= climb * 0.5 * max(tip, 0.0)
        forward, above = rocker(tip, stride.sole[0], stride.sole[1], stride.depth)
        lift = math.sin(math.pi * swung)
        toe = max(tip, 0.0) * (stride.sole[2] - stride.sole[1]) * progress
        above += max(
            row[cycles.CLEARANCE] * stride.leg, (0.058 * stride.leg + toe) * lift * (1 - progress**6)
        )
        forward -= climb * 0.03 * stride.leg * lift * (1.0 - progress) ** 2
        ankle = place + cmath.rect(forward - slope.real * stride.depth, yaw)

        hip = THIGHS[side]
        thigh, shin = -body.offsets[hip + 1, 2], -body.offsets[hip + 2, 2]
        x, y, z = outward(frame, body.offsets[hip, 0], body.offsets[hip, 1], body.offsets[hip, 2])
        span = ankle - pelvis - complex(x, y)
        real_drop = body.qpos[2] + z + body.velocity[2] * LEAD / FPS - level - above
        length = math.sqrt(thigh**2 + shin**2 + 2 * thigh * shin * math.cos(row[LEGS[0] + 3]))
        out = row[cycles.AHEAD] * stride.leg
        raised = max(level - stride.base, 0.0) - 0.025 * stride.steep * stride.leg
        length = math.hypot(out, max(math.sqrt(max(length**2 - out**2, 0.0)) - raised, 0.3 * stride.leg))
        drop = math.sqrt(max(length**2 - abs(span) ** 2, 0.5 * length**2 - out**2, 0.01))
        even = max(1.0 - 3.0 * abs(stride.grade) - 15.0 * stride.hump[side], 0.0)
        # It straightens for the heel to strike.
        reaching = even * (_ease(phase, 0.8, 0.94) if swinging else 1.0 * (phase < 0.3))
        drop = max(drop + loose * (1.0 - 0.2 * reaching) * (real_drop - drop), 0.25 * stride.leg)

        twist = clamp(wrapped(yaw - heading - loose * wrapped(real_heading - heading)), -0.7, 0.7)
        stray = (velocity - stride.wanted) * cmath.rect(1.0, -yaw)
        tip += (1.0 - loose) * clamp(0.8 * stray.real, -0.15, 0.15) - math.atan(slope.real)
        level_up = complex(
            math.sin(tip),
            ((1.0 - loose) * clamp(0.55 * stray.imag, -0.15, 0.15) - slope.imag) * math.cos(tip),
        ) * cmath.rect(1.0, yaw)
        size = math.hypot(abs(level_up), math.cos(tip))
        up = (level_up.real / size, level_up.imag / size, math.cos(tip) / size)
        reach(frame, (span.real, span.imag, -drop), up, twist, thigh, shin, stride.angles[LEGS[side] :])
        # A servo gives way under the body's weight, so a standing leg asks for more than it wants.
        load = (1.0 - loose) * (0.62 / duty) ** 0.8
        stride.angles[LEGS[side] + 3] -= load * 0.05 * stride.angles[LEGS[side] + 3]
        stride.angles[LEGS[side]] += load * 0.05 * stride.angles[LEGS[side] + 3]
        stride.angles[LEGS[side] + 3] -= load * 0.07 * stride.steep * stride.angles[LEGS[side] + 3]
        push_off = min(stride.speed, 1.0) * _ease(phase, 0.25 * duty, 0.8 * duty)
        stride.angles[LEGS[side] + 4] += load * 0.18 * push_off
        stride.angles[_SPREAD[side]] -= sign * stride.spread
