"""The material law of muscle: from a fibre's length and activation to its pull and its belly's shape.

A line of segments along `u` is one fibre in series with tendon. Its energy per volume is σ Ψ(l), where l is
the fibre's length and Ψ' the force of `rlmuscle.hill`. Mid-belly segments pull harder than the rest, so an
active belly gathers and bulges; that adds nothing to the line's pull.
"""

import numpy as np

from rlmuscle import hill
from rlmuscle.arrays import Real
from rlmuscle.compute.primitives import Memory, uniform
from rlmuscle.compute.vectors import clamp, positive
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.kernels import table as col
from rlmuscle.flesh.kernels.layout import get, put, slot
from rlmuscle.flesh.kernels.table import constant, drive_at

# Modulus, over the peak stress, with which the aponeurosis holds the parts of a line to the same stretch.
# It adds no net force. The lower it is, the more an active belly bulges.
APONEUROSIS = 1.2
TOE = 0.2  # stiffness of slack tendon and aponeurosis, over that at peak force
ROUNDING = 0.7  # gain of height over width at full activation
ACTIVE_SLOPE = 1.3  # the steepest that the active force-length curve gets
PASSIVE_LIMIT = 1.0  # of the peak force: animation may stretch a muscle further than life would


def firmness(tension: Real) -> Real:
    """Stiffness of connective tissue over that at peak force. It is soft at first, so slight effort shows."""
    return TOE + (1.0 - TOE) * tension


def hardness(activation: Real) -> Real:
    """0 for a relaxed muscle, which gives way to the skin, to 1 for one that shapes it."""
    return activation / firmness(activation)


def _passive_force(length: Real, rest_length: Real) -> Real:
    """The passive force beyond what the rest shape already bears."""
    force = hill.passive_force_length(length) - hill.passive_force_length(rest_length)
    return np.minimum(np.maximum(force, 0.0), PASSIVE_LIMIT)


def _tallness(confinement: Real, stretch: Real, effort: Real) -> Real:
    """Gain of a belly's height over the gain of its width.

    Among its neighbours, a belly grows taller as it shortens and narrower as it lengthens. An active one
    does both, as pennate fibres do when they swing up.
    """
    squeezed = np.maximum(1.0 / clamp(stretch, 0.5, 1.0) - 1.0, np.minimum(stretch - 1.0, 0.3))
    return (1.0 + confinement * squeezed) * (1.0 + ROUNDING * effort * positive(confinement))


def excite_fibres(state: Memory, table: Memory, row: int, item: int, tick: int) -> None:
    """Apply the Hill law to the segment's fibre, and find what stretch the segment would settle at."""
    here = slot(table, row, item)
    drive = drive_at(table, row, tick)
    activation = uniform(state, drive + col.ACTIVATION)
    rest_fibre = uniform(state, drive + col.REST_FIBRE)
    strain = get(state, here, at.FIBRE_STRAIN)
    fibre = (1.0 + strain) * rest_fibre
    active = activation * hill.active_force_length(fibre)
    passive = _passive_force(fibre, rest_fibre)
    slope = (ACTIVE_SLOPE * activation + hill.passive_stiffness(passive)) * rest_fibre

    fleshy = get(state, here, at.FLESHY)
    contractile = get(state, here, at.CONTRACTILE)
    shortened = clamp(1.0 + strain, 0.5, 1.0)
    room = shortened * shortened * shortened  # a belly that is bunched up already can gather little more
    softness = 1.0 / firmness(activation + passive)
    give = fleshy * room * softness * (1.0 / APONEUROSIS)
    tendon = (1.0 - fleshy) * hill.TENDON_STRAIN * softness
    easy = 1.0 + strain * fleshy + give * active * (1.0 - contractile) + tendon * (active + passive)
    series = get(state, here, at.STRENGTH) / (give + tendon)
    put(state, here, at.EASY_STRETCH, easy)
    tallness = _tallness(
        constant(state, table, row, col.CONFINED) * fleshy,
        easy,
        activation * softness * room * contractile * fleshy,
    )
    put(state, here, at.ROUNDING, get(state, here, at.ACROSS_SPRING) * (tallness * tallness - 1.0))
    put(state, here, at.SWELLING, tallness / bounded(easy))
    tone = constant(state, table, row, col.TONE)
    put(state, here, at.LINE_PULL, get(state, here, at.STRENGTH) * (active + passive + tone))
    put(state, here, at.SERIES, series)
    put(state, here, at.STIFFNESS, series * (1.0 + give * slope))


def bounded(stretch: Real) -> Real:
    """The range of stretches that the matrix adapts to."""
    return clamp(stretch, 0.45, 2.0)
