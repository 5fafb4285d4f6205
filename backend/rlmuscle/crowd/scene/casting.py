"""Who is in the crowd: each person's body, companions, starting place and stops."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from rlmuscle.crowd.build import Build
from rlmuscle.crowd.characters import BODY_MASS_INDEX, HEIGHTS
from rlmuscle.crowd.planner.steering import Traveller, Waypoint
from rlmuscle.crowd.scene.description import CrowdScene, Manner, Shape, Stream, person_name
from rlmuscle.crowd.scene.site import RADIUS, Site
from rlmuscle.errors import InputError

_SPACINGS = (1.5, 1.2, 1.0, 0.8)  # m, between spots: the widest that holds all; groups stand closer
_CLOSEST = 0.72  # m, between any two people
_GOAL_SPACING = 1.05  # m, at the least, so that latecomers get through
_ABREAST, _SOCIAL = 0.8, 1.0  # m, between companions


@dataclass(frozen=True)
class Person:
    name: str
    stream: int
    actor: int
    build: Build
    traveller: Traveller


def cast(scene: CrowdScene, builds: Sequence[Build], site: Site) -> list[Person]:
    """`builds` are those of the actors, and last the default."""
    people: list[Person] = []
    for index, stream in enumerate(scene.streams):
        random, manner = np.random.default_rng([scene.settings.seed, index]), stream.manner
        groups = _groups(manner)
        others = [person.traveller for person in people]
        starts = _starts(stream, site, groups, np.array([each.start for each in others], complex), random)
        region = site.router.regions(starts[:1])[0]
        stops = []
        for stop in stream.stops:
            last = stop is stream.stops[-1]
            taken = np.array([each.waypoints[-1].place for each in others if last], complex)
            stops.append(
                _spots(stop.area, site, region, groups, taken, last or stop.time is not None, random)
            )
        choices = random.permutation(np.resize(stream.actors or (len(builds) - 1,), manner.count))
        sizes = np.exp(manner.size_spread * random.normal(size=(manner.count, 2)).clip(-2.0, 2.0))
        leaders = starts[[group[0] for group in groups]]
        distances = np.abs(leaders - stops[0].mean())
        turns = 0.6 * np.argsort(np.argsort(distances)) / len(groups) + 0.4 * random.random(len(groups))
        delays = manner.delay + manner.stagger * turns  # those in front first
        speeds = manner.speed * np.exp(manner.speed_spread * random.normal(size=len(groups)).clip(-2.0, 2.0))
        approach = site.router.route([starts, *stops][-2][0], stops[-1][0])[-2]
        lengths = distances + np.abs(np.diff([places.mean() for places in stops])).sum()
        _fill_from_the_back(stops[-1], groups, delays + lengths / speeds, approach)
        first = len(people)
        for group, speed, delay in zip(groups, speeds, delays, strict=True):
            way = stops[0][group[0]] - starts[group[0]]
            abreast = manner.formation == "abreast"
            if abreast:  # from right to left, so that nobody crosses over
                for places in (starts, *stops):
                    places[group] = places[group][np.argsort((places[group] * way.conjugate()).imag)]
            for place, member in enumerate(group):
                scale, stoutness = sizes[member]
                build = _varied(builds[choices[member]], scale, stoutness)
                traveller = Traveller(
                    starts[member],
                    tuple(
                        Waypoint(spots[member], stop.time)
                        for spots, stop in zip(stops, stream.stops, strict=True)
                    ),
                    speed=min(speed, 3.0),
                    radius=RADIUS * (build.mass / 70.0) ** (1 / 3),
                    delay=delay + 0.5 * random.random() * (place > 0),
                    group=first + group[0],
                    companion=first + group[place - 1 if abreast else (place - 1) // 2] if place else -1,
                    gap=_ABREAST if abreast else _SOCIAL,
                    abreast=abreast,
                    avoid_people=manner.avoid_people,
                    avoid_obstacles=manner.avoid_obstacles,
                )
                name = person_name(stream.name, member)
                people.append(Person(name, index, int(choices[member]), build, traveller))
    return people


def _varied(build: Build, scale: float, stoutness: float) -> Build:
    height = float(np.clip(scale * build.height, *HEIGHTS))
    index = np.clip(build.mass / build.height**2 * stoutness**3, *BODY_MASS_INDEX)
    return replace(build.scaled(height / build.height), mass=float(index * height**2))


def _groups(manner: Manner) -> list[np.ndarray]:
    together = min(
        round(manner.count * manner.grouped / manner.group_size + 0.01) * manner.group_size, manner.count
    )
    edges = [*range(0, together, manner.group_size), *range(together, manner.count + 1)]
    return [np.arange(first, end) for first, end in pairwise(edges)]


def _fill_from_the_back(
    goals: np.ndarray, groups: list[np.ndarray], arrivals: np.ndarray, approach: complex
) -> None:
    """Swap the goals of equal groups, so that the first to arrive are in nobody's way."""
    for size in set(map(len, groups)):
        equal = [index for index, group in enumerate(groups) if len(group) == size]
        members = np.array([groups[index] for index in equal])
        deepest = np.argsort((goals[members].mean(axis=1) * (approach - goals.mean()).conjugate()).real)
        goals[members[np.argsort(arrivals[equal])]] = goals[members[deepest]]


def _starts(
    stream: Stream, site: Site, groups: list[np.ndarray], taken: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    count, area = stream.manner.count, stream.start
    goals = site.router.regions(_usable(stream.stops[0].area, site))
    regions, sizes = np.unique(site.router.regions(_usable(area, site)), return_counts=True)
    region = regions[np.lexsort((sizes, np.isin(regions, goals)))[-1]]
    for spacing in _SPACINGS[2 * (len(groups) < count) :]:
        spots, outside = _lattice(area, site, region, spacing, 0.0, taken)
        if len(spots := spots[outside == 0.0]) >= count:
            dealt = _deal(spots, groups, True, random)
            moved = dealt + _jitter(spacing, count, random) * (len(spots) > 1)
            return np.where(_distances(site.places_in(area), moved) < 0.75 * site.map.cell, moved, dealt)
    raise InputError(
        f"The start area '{area.name}' has room for {len(spots)} people, not {count}. "
        "Enlarge it, or use fewer."
    )


def _spots(
    area: Shape,
    site: Site,
    region: int,
    groups: list[np.ndarray],
    taken: np.ndarray,
    own: bool,
    random: np.random.Generator,
) -> np.ndarray:
    """A place for each person, of their `own` or not. Those who do not fit gather round."""
    if region not in site.router.regions(_usable(area, site)):
        raise InputError(
            f"'{area.name}' cannot be reached: walls, gaps or steep ground cut it off from the start. "
            f"Open a way at least {2 * RADIUS + 0.3:.1f} m wide, or move it."
        )
    count = sum(map(len, groups))
    needed = count if own else max(map(len, groups))
    spots, outside = _lattice(area, site, region, _GOAL_SPACING, 1.5 * np.sqrt(needed + len(taken)), taken)
    if len(spots) < needed:
        raise InputError(
            f"Around '{area.name}' there is room for {len(spots)} people, not {needed}. Use fewer."
        )
    spots = spots[np.argsort(outside, kind="stable")[: max(needed, np.sum(outside == 0.0))]]
    return _deal(spots, groups, own, random) + _jitter(_GOAL_SPACING, count, random) * (len(spots) > 1)


def _usable(area: Shape, site: Site) -> np.ndarray:
    places = site.places_in(area)
    if not len(places := places[site.map.clearance(places) > RADIUS]):
        raise InputError(
            f"'{area.name}' is off the ground, inside an obstacle, or on too steep a place. Move it."
        )
    return places


def _lattice(
    area: Shape, site: Site, region: int, spacing: float, margin: float, taken: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Free spots of a honeycomb about the area's middle, and how far each is outside the area."""
    places = _usable(area, site)
    places = places[site.router.regions(places) == region]
    corners = area.triangles[..., 0] + 1j * area.triangles[..., 1]
    middle = complex(corners.real.min() + corners.real.max(), corners.imag.min() + corners.imag.max()) / 2
    if (nearest := np.abs(places - middle)).min() > site.map.cell:
        middle = places[nearest.argmin()]
    reach = np.ceil((nearest.max() * 2 + margin) / spacing)
    x, y = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
    spots = middle + spacing * (x + y % 2 / 2 + 0.75**0.5 * 1j * y)
    shake = (spacing - _CLOSEST) / 2
    free = (site.map.clearance(spots) > RADIUS + shake * (spots != middle)) & (
        site.router.regions(spots) == region
    )
    spots = spots[free]
    spots = spots[_distances(taken, spots) > _CLOSEST + shake]
    outside = _distances(places, spots)
    return spots, outside * (outside > 0.75 * site.map.cell)


def _distances(places: np.ndarray, spots: np.ndarray) -> np.ndarray:
    return KDTree(places[:, None].view(float)).query(spots[:, None].view(float))[0]


def _deal(spots: np.ndarray, groups: list[np.ndarray], own: bool, random: np.random.Generator) -> np.ndarray:
    """Neighbouring spots for each group."""
    dealt = []
    for group in groups:
        scarce = own and len(group) > 1 and len(spots) < 2 * (groups[-1][-1] + 1 - group[0])
        # Starting from the edge leaves no scattered spots for the last group.
        anchor = spots[np.abs(spots - spots.mean()).argmax()] if scarce else random.choice(spots)
        chosen = np.argsort(np.abs(spots - anchor), kind="stable")[: len(group)]
        dealt.append(spots[chosen])
        spots = np.delete(spots, chosen) if own else spots
    return np.concatenate(dealt)


def _jitter(spacing: float, count: int, random: np.random.Generator) -> np.ndarray:
    return (
        (spacing - _CLOSEST) / 2 * np.sqrt(random.random(count)) * np.exp(2j * np.pi * random.random(count))
    )
