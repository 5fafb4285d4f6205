"""Synthetic scenes, walked by ORCA (van den Berg et al. 2011): for training, and as the baseline."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyrvo

from rlmuscle.crowd.planner.maps import BOX, box_clearance
from rlmuscle.crowd.planner.plans import BEAT

RADIUS = 0.4  # m, of a person
SIDE = 30.0  # m, of a scene's map
STEP = 0.1  # s
STEPS_PER_BEAT = round(BEAT / STEP)
_FIELD = 8.0  # m; people start and aim within this of the middle
_CORNERS = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])  # anticlockwise

Wish = Callable[[float, np.ndarray], np.ndarray]  # from the time and everyone's places, their velocities


@dataclass(frozen=True)
class OrcaScene:
    boxes: np.ndarray  # of `BOX`
    tracks: np.ndarray  # (people, steps + 1), every `STEP`


def walk(
    boxes: np.ndarray, starts: np.ndarray, velocities: np.ndarray, wish: Wish, seconds: float, radius: float
) -> np.ndarray:
    """Tracks (people, steps + 1), with ORCA's usual horizons of a few seconds."""
    simulator = pyrvo.RVOSimulator(STEP, 8.0, 10, 3.0, 2.0, radius, 3.0)
    for centre, half, along in boxes.tolist():
        corners = centre + along * (half.real * _CORNERS.real + 1j * half.imag * _CORNERS.imag)
        simulator.add_obstacle([(corner.real, corner.imag) for corner in corners])
    simulator.process_obstacles()
    for start, velocity in zip(starts, velocities, strict=True):
        simulator.set_agent_velocity(
            simulator.add_agent((start.real, start.imag)), (velocity.real, velocity.imag)
        )
    tracks = [starts]
    for step in range(round(seconds / STEP)):
        for person, velocity in enumerate(wish(step * STEP, tracks[-1]).tolist()):
            simulator.set_agent_pref_velocity(person, (velocity.real, velocity.imag))
        simulator.do_step()
        places = [simulator.get_agent_position(person).to_tuple() for person in range(len(starts))]
        tracks.append(np.array(places).view(complex)[:, 0])
    return np.array(tracks).T


def random_scene(random: np.random.Generator, seconds: float, cluttered: bool) -> OrcaScene:
    """Up to 10 people among up to 20 boxes and walls, or up to 20 people in the open. They set off from rest,
    walk at 1 to 2 m/s, and every 2 to 6 s choose another aim, or to stop."""

    def somewhere(count: int, reach: float = _FIELD) -> np.ndarray:
        return random.uniform(-reach, reach, (count, 2)).view(complex)[:, 0]

    boxes = np.zeros(random.integers(4, 21) if cluttered else 0, BOX)
    boxes["centre"], boxes["along"] = (
        somewhere(len(boxes), 10.0),
        np.exp(2j * np.pi * random.random(len(boxes))),
    )
    walls = random.random(len(boxes)) < 0.25
    boxes["half"] = random.uniform(0.25, 1.2, (len(boxes), 2)).view(complex)[:, 0]
    boxes["half"][walls] = random.uniform(1.0, 3.0, walls.sum()) + 0.15j

    count, starts = random.integers(2, 11) if cluttered else random.integers(6, 21), np.empty(0, complex)
    spots = somewhere(200)
    for spot in spots[box_clearance(boxes, spots) > RADIUS + 0.2]:
        if len(starts) < count and (np.abs(starts - spot) > 2 * RADIUS + 0.2).all():
            starts = np.append(starts, spot)
    count = len(starts)
    usual, eagerness = random.uniform(1.0, 2.0, count), random.uniform(0.6, 1.6, count)
    change, aims, wished = random.uniform(0.0, 1.5, count), np.zeros(count, complex), np.zeros(count, complex)

    def wish(time: float, places: np.ndarray) -> np.ndarray:
        for person in np.flatnonzero(change <= time):
            ways = somewhere(3) - places[person]
            way = ways[np.argmax((ways * wished[person].conjugate()).real)]
            aims[person] = usual[person] * way / abs(way) * (random.random() > 0.1)
            change[person] = time + random.uniform(2.0, 6.0)
        gap = aims - wished
        wished[:] += STEP * gap * np.minimum(2.0, eagerness / np.maximum(np.abs(gap), 1e-9))
        return wished

    return OrcaScene(boxes, walk(boxes, starts, np.zeros(count, complex), wish, seconds, RADIUS))
