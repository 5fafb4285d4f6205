"""Curves laid on meshes."""

import numpy as np
import pytest
import trimesh

from rlmuscle.crowd.ground import height
from rlmuscle.crowd.physics import FPS
from rlmuscle.crowd.route import ACCELERATION, Route, Unwalkable
from rlmuscle.crowd.terrain import CELLS, Terrain
from rlmuscle.errors import InputError

LINE = np.array([(0.0, 0.0, 0.0), (8.0, 0.0, 0.0)])


def boxes(*bounds):
    """Each is (x0, x1, z0, z1), and 6 m wide."""
    parts = [trimesh.creation.box(bounds=[(x0, -3, z0), (x1, 3, z1)]) for x0, x1, z0, z1 in bounds]
    mesh = trimesh.util.concatenate(parts)
    return Terrain(np.array(mesh.vertices), np.array(mesh.faces))


def ramp(degrees, axis=0):
    """It starts 3 m along the line, and rises along it or across."""
    points = np.array([(x, y, 0.0) for x in (-2, 3, 3.01, 10) for y in (-3, 3)])
    points[4:, 2] = np.tan(np.radians(degrees)) * (points[4:, axis] - (3, 0)[axis])
    return Terrain(points, np.array([(i, i + 1, i + 2) for i in range(6)]))


FLOOR = (-2, 10, -0.2, 0)
STAIRS = [(2 + 0.3 * step, 10, -0.1, 0.17 * (step + 1)) for step in range(6)]


@pytest.mark.parametrize(
    ("terrain", "words", "x"),
    [
        (boxes(FLOOR, (4, 4.02, 0, 2.5)), "through a wall", 4),
        (boxes(FLOOR, (4, 6, 0.8, 0.9)), "wall|headroom", 4),
        (boxes((-2, 5, -0.2, 0)), "leaves the ground", 5),
        (boxes((1, 10, -0.2, 0)), "starts off the ground", 0),
        (boxes(FLOOR, (3, 10, 0, 0.35)), "too high", 3),
        (boxes((-2, 3, -2, 0), (-2, 10, -2, -1)), "drop", 3),
        (boxes(FLOOR, (6, 7, 1.45, 1.6)), "headroom", 6),
        (ramp(33), "too steep", 3),
        (ramp(-33), "too steep", 3),
        (ramp(33, axis=1), "too steep", 3),
    ],
)
def test_what_cannot_be_walked_is_refused_at_its_place(terrain, words, x):
    with pytest.raises(Unwalkable, match=words) as refusal:
        Route.along(LINE, terrain, 1.75)
    assert refusal.value.place == pytest.approx((x, 0, 0), abs=0.15)


@pytest.mark.parametrize("curve", [LINE * 0, LINE * 1e3, LINE * np.nan, LINE[:, ::-1]])
def test_a_curve_that_is_no_path_is_refused(curve):
    with pytest.raises(InputError, match="path"):
        Route.along(curve, boxes(FLOOR), 1.75)


def test_it_keeps_to_the_storey_on_which_it_starts():
    terrain, tile = boxes(FLOOR, (-2, 10, 2.4, 2.6)), np.empty((CELLS, CELLS), np.float32)
    for drawn, level in ((0.3, 0.0), (-1.0, 0.0), (2.0, 2.6)):
        assert Route.along(LINE + np.array((0, 0, drawn)), terrain, 1.75).levels == pytest.approx(
            level, abs=1e-5
        )
        terrain.draw(tile, np.array([4.0, 0.0, level]))
        assert [height(tile, complex(x)) for x in (2, 4, 6)] == pytest.approx([level] * 3)


def test_cracks_between_planks_are_not_holes():
    terrain = boxes(*[(x, x + 0.18, -0.03, 0) for x in np.arange(-1.05, 9, 0.2)])
    tile = np.empty((CELLS, CELLS), np.float32)
    terrain.draw(tile, np.array([4.0, 0.0, 0.0]))
    assert Route.along(LINE, terrain, 1.75).levels == pytest.approx(0, abs=1e-5)
    assert [height(tile, complex(x)) for x in np.arange(2, 6, 0.01)] == pytest.approx([0] * 400)


def test_the_drawn_tile_agrees_with_rays():
    random, terrain = np.random.default_rng(0), ramp(20, axis=1)
    tile, places = np.empty((CELLS, CELLS), np.float32), random.uniform((4, -2), (8, 2), (50, 2)) @ (1, 1j)
    terrain.draw(tile, np.array([6.0, 0.0, 0.0]))
    assert [height(tile, place) for place in places] == pytest.approx(terrain.heights(places), abs=1e-4)


def test_timing_keeps_the_keyed_speed_and_eases_on_stairs():
    route = Route.along(LINE, boxes(FLOOR, *STAIRS), 1.75)
    assert route.levels[-1] == pytest.approx(6 * 0.17)
    for ease, on_stairs in ((True, 0.72), (False, 1.4)):
        _, distances = route.timed(np.repeat([1.4, 0.0, 1.4], [30, 60, 1]), ease)
        speeds = np.diff(distances) * FPS
        assert distances[-1] == pytest.approx(8.0, abs=0.01) and not speeds[70:88].any()
        assert np.interp(3.0, distances[1:], speeds) == pytest.approx(on_stairs, abs=0.06)
        assert np.abs(np.diff(speeds)).max() * FPS < 1.5 * ACCELERATION
