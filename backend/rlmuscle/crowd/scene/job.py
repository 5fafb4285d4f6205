"""The worker's job for Simulate Crowd and its preview."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rlmuscle import records, wire
from rlmuscle.crowd.scene.outcome import CrowdJob, animation_file
from rlmuscle.crowd.scene.simulation import simulate_crowd
from rlmuscle.crowd.scene.tracks import track_table, write_tracks


def run(folder: Path, tell: Callable[[str, float], None]) -> None:
    job = records.read(folder / wire.JOB, CrowdJob)
    tell("Reading the ground", 0.05)
    crowd = simulate_crowd(
        job.scene,
        preview=job.preview,
        redo=job.redo,
        first_frame=job.first_frame,
        progress=lambda share: tell("Planning paths" if job.preview else "Walking", 0.1 + 0.6 * share),
    )
    people = crowd.outcome.people
    for path in job.tracks:
        write_tracks(Path(path), track_table(crowd.outcome, job.first_frame))
    for index in range(len(people) if job.animate and not job.preview else 0):
        tell("Posing the characters", 0.7 + 0.05 * index / len(people))
        records.write(folder / animation_file(index), crowd.animation(index))
    light = tuple(replace(person, joints=None) for person in people)
    records.write(folder / wire.OUTCOME, replace(crowd.outcome, people=light))
