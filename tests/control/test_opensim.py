"""Hill curves and moment arms against OpenSim's."""

import pytest

from rlmuscle.control.muscles import LineMuscles

pytest.importorskip("opensim")
pytestmark = pytest.mark.usefixtures("data_dir")

from benchmarks.control.against_opensim import compare_arms, hill_errors  # noqa: E402


def test_moment_arms_agree_with_opensim(muscles: LineMuscles) -> None:
    for name, (ours, theirs) in compare_arms(muscles).items():
        assert (ours * theirs > 0).all(), name
        assert ours.mean() == pytest.approx(theirs.mean(), rel=0.25), name


def test_the_hill_curves_are_thelens() -> None:
    assert max(hill_errors().values()) < 0.01
