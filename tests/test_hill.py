"""The muscle law against its published forms, written out here with the real exponential."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from rlmuscle import hill

LENGTHS = np.linspace(0.3, 1.6, 131)


def test_force_length_curves_are_thelens():
    np.testing.assert_allclose(
        hill.active_force_length(LENGTHS), np.exp(-((LENGTHS - 1) ** 2) / 0.45), atol=1e-5
    )
    passive = np.expm1(4 * np.maximum(LENGTHS - 1, 0) / 0.6) / np.expm1(4)
    np.testing.assert_allclose(hill.passive_force_length(LENGTHS), passive, atol=1e-5)


def test_shortening_follows_hills_hyperbola():
    speed = np.linspace(0, 1, 50)
    force = hill.force_velocity(-10 * speed)
    np.testing.assert_allclose((force + 0.25) * (speed + 0.25), 1.25 * 0.25, atol=1e-6)


def test_force_rises_with_lengthening_to_a_plateau():
    force = hill.force_velocity(np.linspace(-12, 200, 2000))
    assert (np.diff(force) >= 0).all()
    assert force[0] == 0
    assert force[-1] == pytest.approx(1.4, abs=0.01)


@pytest.mark.parametrize(("start", "excitation"), [(0.0, 1.0), (1.0, 0.0), (0.3, 0.6)])
def test_activation_follows_its_differential_equation(start, excitation):
    def rate(_, a):
        slowing = 0.5 + 1.5 * a
        return (excitation - a) / (0.015 * slowing if excitation > start else 0.05 / slowing)

    activation = start
    for _ in range(400):
        activation = hill.activate(activation, excitation, 1e-4)
    assert activation == pytest.approx(solve_ivp(rate, (0, 0.04), [start], rtol=1e-8).y[0, -1], abs=2e-3)


@settings(derandomize=True, max_examples=200)
@given(st.floats(0, 1), st.floats(0, 1), st.floats(0, 100))
def test_activation_never_passes_its_excitation(activation, excitation, seconds):
    low, high = sorted((activation, excitation))
    assert low - 1e-6 <= hill.activate(activation, excitation, seconds) <= high + 1e-6
