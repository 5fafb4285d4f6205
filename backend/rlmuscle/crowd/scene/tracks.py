"""Pedestrian data for other programs: one row for each person on each frame, as CSV or Parquet."""

from pathlib import Path

import numpy as np
import polars

from rlmuscle.crowd.scene.outcome import CrowdOutcome
from rlmuscle.skeleton import SEGMENTS


def track_table(outcome: CrowdOutcome, first_frame: int = 0) -> polars.DataFrame:
    """Sorted by frame, then by person. Metres, seconds, kilograms and radians; Z is up."""
    people = outcome.people
    count, frames = len(people), np.arange(len(people[0].places))

    def varying(values: list[np.ndarray]) -> np.ndarray:
        return np.stack(values, axis=1).reshape(len(frames) * count, -1)

    def constant(name: str) -> np.ndarray:
        return np.tile([getattr(person, name) for person in people], len(frames))

    places = varying([person.places for person in people])
    velocities = varying([np.gradient(person.places, axis=0) * outcome.fps for person in people])
    columns = {
        "frame": np.repeat(first_frame + frames, count),
        "t": np.repeat(frames / outcome.fps, count),
        "id": np.tile(np.arange(count), len(frames)),
        "name": constant("name"),
        "group": constant("group"),
        **dict(zip("xyz", places.T, strict=True)),
        "heading": varying([person.headings for person in people])[:, 0],
        "vx": velocities[:, 0],
        "vy": velocities[:, 1],
        **{name: constant(name) for name in ("height", "width", "mass")},
        "fell": varying([np.isin(frames, person.falls) for person in people])[:, 0],
    }
    if posed := [person.joints for person in people if person.joints is not None]:
        names = (f"{segment}_{axis}" for segment in SEGMENTS for axis in "xyz")
        columns |= dict(zip(names, varying(posed).T, strict=True))
    return polars.DataFrame(columns)


def write_tracks(path: Path, table: polars.DataFrame) -> None:
    with path.open("wb") as file:
        if path.suffix.lower() == ".parquet":
            table.write_parquet(file)
        else:  # a spreadsheet would run a name that starts like a formula
            name = polars.col("name").str.replace(r"^([=+\-@\t\r])", "'$1")
            table.with_columns(name).write_csv(file, float_precision=4)
