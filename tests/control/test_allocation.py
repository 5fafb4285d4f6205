import numpy as np
import pytest
from scipy.optimize import lsq_linear

from rlmuscle.control.allocation import Problem, allocate


@pytest.mark.parametrize("demand", [5.0, 100.0, 5000.0])
def test_allocation_agrees_with_bounded_least_squares(demand: float) -> None:
    random = np.random.default_rng(0)
    gain = random.normal(0, 30, (5, 8, 40)) * (random.random((5, 8, 40)) < 0.3)
    preferred, freedom = random.uniform(0, 0.2, (5, 40)), random.uniform(0.2, 2, (5, 40))
    slack, torque = np.full((5, 8), 20.0), random.normal(0, demand, (5, 8))
    problem = Problem(*(array.astype(np.float32) for array in (gain, preferred, freedom, slack)))
    activation, _ = allocate(problem, torque, random.normal(0, 0.1, (5, 8)))

    for row in range(5):
        weights = np.concatenate([slack[row], freedom[row]]) ** -0.5
        system = weights[:, None] * np.vstack([gain[row], np.eye(40)])
        exact = lsq_linear(system, weights * np.concatenate([torque[row], preferred[row]]), (0, 1), "bvls")
        np.testing.assert_allclose(activation[row], exact.x, atol=0.02)  # the smooth clip's rounding
