from pathlib import Path

import numpy as np
import pytest

from benchmarks.characters import clip_on
from rlmuscle import wire
from rlmuscle.body import Body
from rlmuscle.control import find_activations
from rlmuscle.control.plot import draw
from rlmuscle.skeleton import INDEX, SIDES


@pytest.mark.parametrize(("clip", "running"), [("cmu_16_21", False), ("cmu_127_06", True)])
def test_strides_start_and_end_as_the_foot_lands_ahead(
    body: Body, data_dir: Path, clip: str, running: bool
) -> None:
    motion = clip_on(body, data_dir / "motions" / f"{clip}.bvh")
    strides = find_activations(body, motion, 0.5).strides
    assert set(strides[:, 0]) == {0, 1}
    assert (strides[:, 1] == running).all()
    pelvis = motion.position[:, 0]
    for side, _, *strikes in strides:
        ankle = motion.position[:, INDEX[f"foot.{SIDES[int(side)]}"]]
        ahead = (ankle - pelvis) @ (pelvis[-1] - pelvis[0])
        frames = np.arange(motion.frames)
        assert (np.interp(strikes, frames, ahead) > 0.0).all()
        assert (np.interp(strikes, frames, ankle[:, 2]) < ankle[:, 2].min() + 0.05).all()


def test_strides_of_any_length_are_averaged_against_a_band_at_their_peak() -> None:
    strides = np.array([[1, 0, 10, 50], [1, 0, 50, 130], [1, 1, 130, 150]], float)
    wave = 0.6 * np.sin(np.pi * np.interp(np.arange(160), (10, 50, 130), (0, 1, 2))) ** 2
    plot = wire.Plot(
        ("soleus.R", "brachialis.R"), np.arange(160), np.column_stack([wave, wave]), strides, "gait"
    )
    soleus, brachialis = draw(plot).axes
    (percent, ours), (_, measured) = (line.get_data() for line in soleus.lines)
    np.testing.assert_allclose(ours, 0.6 * np.sin(np.pi * percent / 100) ** 2, atol=1e-6)
    assert measured.max() == pytest.approx(0.6)
    assert 35 < percent[measured.argmax()] < 55  # the calf pushes late in stance
    assert [band.get_label() for band in soleus.collections] == ["walk EMG ± SD"]
    assert not brachialis.collections  # no electrode was on it


@pytest.mark.parametrize("name", ["soleus.R", "tail"])
def test_a_plot_over_time_shows_each_frame(name: str) -> None:
    values = np.random.default_rng(0).random((12, 1))
    (axes,) = draw(wire.Plot((name,), np.arange(5, 17), values, np.zeros((0, 4)), "time")).axes
    np.testing.assert_array_equal(axes.lines[0].get_xydata(), np.column_stack([np.arange(5, 17), values]))
