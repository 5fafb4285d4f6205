"""Refreshes the measured rows of the line muscles' table from the OpenSim models' parameters.

    python -m tools.muscle_table DATA

A row's `source` names the models' muscles that it stands for, joined by `+`; `name/2` is half of one.
Rows whose source is `estimate`, and all pronation arms, are model-labelled estimates and stay as they are.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from rlmuscle.control.muscles import TABLE

COLUMNS = ("max_force_N", "optimal_fibre_m", "tendon_slack_m", "pennation_rad", "default_pose_length_m")


def measured_table(data: Path) -> list[dict[str, str]]:
    with (data / "anatomy" / "models" / "muscle_parameters.csv").open(newline="") as file:
        # The shoulder model repeats TRIlong; the elbow model's, which comes first, is the one kept.
        models = {row["muscle"]: row for row in reversed(list(csv.DictReader(file)))}
    with TABLE.open(newline="") as file:
        rows = list(csv.DictReader(file))
    return [row if row["source"] == "estimate" else row | _lump(row["source"], models) for row in rows]


def source_terms(source: str) -> dict[str, float]:
    """The share of each of the models' muscles that a row stands for."""
    terms = (term.partition("/") for term in source.split("+"))
    return {name: 1.0 / float(divisor or 1) for name, _, divisor in terms}


def _lump(source: str, models: dict[str, dict[str, str]]) -> dict[str, str]:
    """One muscle along the tendon's line: forces add, and lengths are averaged by force."""
    shares = source_terms(source)
    force, optimal, slack, pennation, length = np.array(
        [[float(models[name][column]) for name in shares] for column in COLUMNS]
    )
    force = force * np.cos(pennation) * list(shares.values())
    fibre = np.hypot((length - slack) / optimal, np.sin(pennation))
    return {
        "max_force_N": f"{force.sum():.0f}",
        "optimal_fibre_m": f"{np.average(optimal, weights=force):.3f}",
        "tendon_slack_m": f"{np.average(slack, weights=force):.3f}",
        "neutral_fibre_length": f"{np.average(fibre, weights=force):.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds anatomy/")
    rows = measured_table(parser.parse_args().data)
    with TABLE.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main()
