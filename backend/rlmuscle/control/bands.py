"""The mean and spread of measured EMG over the gait cycle, to plot against.

    python -m rlmuscle.control.bands DATA

rebuilds them. Walking is that of the 15 people of Santuz et al. (2020), and running that of one runner's
cycles in Rajagopal et al. (2016).
"""

import argparse
import csv
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

from rlmuscle.arrays import FloatArray

BANDS = Path(__file__).with_name("emg_bands.json")
SOURCES = {"walk": "santuz2020", "run": "rajagopal2016"}
PERCENT = np.linspace(0.0, 100.0, 41)  # of the time from one foot strike to the next


def measured_bands(task: str) -> dict[str, FloatArray]:
    """The mean and standard deviation (2, PERCENT) by electrode, over the peak of the mean."""
    return {name: np.array(band) for name, band in json.loads(BANDS.read_text())[task].items()}


def _rebuild(data: Path) -> None:
    rows: dict[tuple[str, str], list[list[float]]] = defaultdict(list)
    with (data / "emg" / "cycles" / "mean_sd.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if SOURCES[row["task"]] == row["source"]:
                rows[row["task"], row["muscle"]].append(
                    [float(row[key]) for key in ("percent", "mean", "sd")]
                )
    bands: dict[str, dict[str, list[list[float]]]] = defaultdict(dict)
    for (task, muscle), table in rows.items():
        percent, mean, spread = np.transpose(table)
        curves = np.array([np.interp(PERCENT, percent, values) for values in (mean, spread)])
        bands[task][muscle] = (curves / curves[0].max()).round(2).tolist()
    BANDS.write_text(json.dumps(bands).replace("]], ", "]],\n") + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds emg/")
    _rebuild(parser.parse_args().data)
