import shutil
from pathlib import Path

import numpy as np
import pytest

from benchmarks.characters import clip_on
from benchmarks.control.emg import correlations, falisse_curves, strides
from benchmarks.control.trial import Trial
from rlmuscle.body import Body
from rlmuscle.control.gait import find_gait
from rlmuscle.control.muscles import LineMuscles
from rlmuscle.control.prior import measured, muscles_under
from rlmuscle.control.rigid import STEP
from tools.emg_prior import build_prior


def test_the_prior_is_rebuilt_without_the_test_trial(data_dir: Path, tmp_path: Path) -> None:
    emg = shutil.copytree(data_dir / "emg", tmp_path / "emg", ignore=shutil.ignore_patterns("falisse*"))
    means = emg / "cycles" / "mean_sd.csv"
    rows = [row for row in means.read_text().splitlines() if not row.startswith("falisse")]
    means.chmod(0o644)
    means.write_text("\n".join(rows))
    for kind, sets in build_prior(emg).items():
        for key, rows_ in sets.items():
            np.testing.assert_allclose([*rows_.values()], [*measured()[kind][key].values()], atol=2e-3)


def test_every_electrode_lies_over_an_atlas_muscle(muscles: LineMuscles) -> None:
    channels = {channel for sets in measured().values() for rows in sets.values() for channel in rows}
    assert [channel for channel in channels if not muscles_under(channel, "L", muscles.names)] == []


@pytest.mark.parametrize(
    ("stance", "direction", "walking", "running"), [(0.62, 1, 1, 0), (0.35, 1, 0, 1), (0.62, -1, 0, 0)]
)
def test_gait_is_read_from_foot_loads(stance: float, direction: int, walking: int, running: int) -> None:
    cycles = 0.2 + np.arange(240) * STEP
    load, other = (1.0 * ((cycles + shift) % 1 < stance) for shift in (0, 0.5))
    gait = find_gait(load, other, direction * 0.7 * np.cos(2 * np.pi * cycles))
    np.testing.assert_allclose(gait.walking, walking, atol=0.01)
    np.testing.assert_allclose(gait.running, running, atol=0.01)
    np.testing.assert_allclose(
        gait.phase, cycles // 1 + np.interp(cycles % 1, (0, stance, 1), (0, 0.5, 1)), atol=0.04
    )


def test_the_weight_brings_walking_closer_to_unseen_emg(body: Body, data_dir: Path) -> None:
    trial = Trial.of(body, clip_on(body, data_dir / "motions" / "cmu_05_01.bvh", 1 / STEP))
    curves, results = falisse_curves(), [trial.run(weight) for weight in (0.0, 0.5)]
    off, on = (
        correlations(
            strides([trial], [result], list(curves), by_phase=False).mean(axis=0),
            np.array([*curves.values()]),
        ).mean()
        for result in results
    )
    assert on > max(off + 0.05, 0.7)
    assert results[1].error_deg < results[0].error_deg + 0.5
