"""Builds the EMG prior from measured EMG.

    python -m tools.emg_prior DATA

Walking comes from Santuz et al. (2020), running from Rajagopal et al. (2016), and the arm's co-activation
from pyomeca's box lift. The walking trial of Falisse et al. (2019) is left out, to test against.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.control.gait import PHASE_POINTS
from rlmuscle.control.prior import CURVES

SYNERGIES = 4
CONTACT_FORCE = 20.0  # N


def read_table(path: Path) -> np.ndarray:
    """A CSV file as a structured array."""
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")


def build_prior(emg: Path) -> dict[str, dict[str, dict[str, list[float]]]]:
    people = read_table(emg / "cycles" / "santuz2020_walk_subjects.csv")
    leg = {name: people[name] for name in people.dtype.names[3:]}  # type: ignore[index]
    lift = read_table(emg / "trials" / "pyomeca_box_lift.csv")
    arm = {name[4:]: lift[name] for name in lift.dtype.names if name.startswith("emg_")}  # type: ignore[union-attr]
    # Santuz's cycles already give 100 points to stance and 100 to swing.
    walk = {name: _by_phase(values.reshape(-1, 200).mean(axis=0), 0.5) for name, values in leg.items()}
    groups = {
        "gait": {"walk": walk, "run": _running(emg)},
        "synergies": {"leg": _synergies(walk), "arm": _synergies(arm)},
    }
    return {
        kind: {key: {name: row.round(3).tolist() for name, row in rows.items()} for key, rows in sets.items()}
        for kind, sets in groups.items()
    }


def _running(emg: Path) -> dict[str, FloatArray]:
    on_ground = read_table(emg / "trials" / "rajagopal2016_run.csv")["ground_force_r_vy"] > CONTACT_FORCE
    strikes = np.flatnonzero(on_ground[1:] & ~on_ground[:-1])
    stance = on_ground[strikes[0] : strikes[-1]].mean()
    cycles = read_table(emg / "cycles" / "mean_sd.csv")
    run = cycles[(cycles["source"] == "rajagopal2016") & (cycles["task"] == "run")]
    return {
        str(name): _by_phase(run["mean"][run["muscle"] == name][:-1], stance)
        for name in np.unique(run["muscle"])
    }


def _by_phase(cycle: FloatArray, stance: float) -> FloatArray:
    """One cycle in which stance and swing each take half of it, from its noise floor (0) to 1."""
    wanted = np.interp(np.arange(PHASE_POINTS) / PHASE_POINTS, (0.0, 0.5, 1.0), (0.0, stance, 1.0))
    curve = np.interp(wanted, np.arange(len(cycle)) / len(cycle), cycle, period=1.0)
    return (curve - curve.min()) / np.ptp(curve)


def _synergies(channels: dict[str, FloatArray]) -> dict[str, FloatArray]:
    """Each muscle's part in the patterns found by non-negative matrix factorisation."""
    signals = np.array([values / np.percentile(values, 99) for values in channels.values()])
    random = np.random.default_rng(0)
    patterns = random.uniform(0.1, 1.0, (len(signals), SYNERGIES))
    amounts = random.uniform(0.1, 1.0, (SYNERGIES, signals.shape[1]))
    for _ in range(1000):
        amounts *= patterns.T @ signals / (patterns.T @ patterns @ amounts + 1e-12)
        patterns *= signals @ amounts.T / (patterns @ (amounts @ amounts.T) + 1e-12)
    return dict(zip(channels, patterns / patterns.max(axis=0), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds emg/")
    CURVES.write_text(json.dumps(build_prior(parser.parse_args().data / "emg")).replace("], ", "],\n") + "\n")


if __name__ == "__main__":
    main()
