"""The torques of any skeleton, and the own muscles' share of them."""

from dataclasses import replace

import numpy as np
import pytest

from rlmuscle.anatomy.quality import jacobians
from rlmuscle.character import Item
from rlmuscle.direction import Edit
from rlmuscle.errors import InputError
from rlmuscle.own.bulk import measure_bulk
from rlmuscle.own.dynamics import joint_torques, smoothed
from rlmuscle.own.spindle import spindle
from rlmuscle.settings import Settings
from rlmuscle.skeleton import SEGMENTS, Burden, Conditions
from tests.directing.casting import EFFORT, bending, by_name, cast

HALF_MASS = 1010 * 0.4 * 3 * 0.05**2  # kg; a dodecagon's area is three times its radius squared
HELD = Conditions(support="hanging")


@pytest.fixture(scope="module")
def pair(worm):
    return tuple(spindle(worm, name, "base", "tip", (0, 0, up)) for name, up in (("top", 1), ("under", -1)))


def torque(worm, pair, angles, conditions):
    """About X at the worm's joint, on the middle steps."""
    made = cast(worm, bending(worm, "tip", angles), muscles=pair)
    figure, strength = made.body.figure, np.full(2, 20.0)
    steps = smoothed(made.motion)
    return joint_torques(figure, measure_bulk(figure), made.body.mass, strength, steps, 30, conditions)[
        12:-8, 1, 0
    ]


def test_a_level_limb_needs_its_weight_times_half_its_length(worm, pair):
    weight = 9.81 * HALF_MASS
    assert torque(worm, pair, np.zeros(20), HELD) == pytest.approx(0.2 * weight, rel=0.08)
    laden = replace(HELD, burdens=(Burden("bone:tip", np.array([2.0]), np.array([[0, 0.8, 0.05]])),))
    assert torque(worm, pair, np.zeros(20), laden) == pytest.approx(0.2 * weight + 0.4 * 19.62, rel=0.05)


def test_a_swinging_limb_needs_its_inertia_times_its_acceleration(worm, pair):
    angles = 0.5 * np.sin(2 * np.pi * np.arange(55) / 30)
    needed = torque(worm, pair, angles, Conditions(support="water"))
    inertia = HALF_MASS * (0.4**2 / 3 + 0.05**2 / 4)
    assert np.abs(needed[10:-10]).max() == pytest.approx(inertia * 0.5 * (2 * np.pi) ** 2, rel=0.1)


def test_the_floor_or_a_table_bears_a_limb_that_lies_on_it(worm, pair):
    assert np.abs(torque(worm, pair, np.zeros(20), Conditions())).max() < 0.2 * 0.2 * 9.81 * HALF_MASS
    top = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0.0]])
    table = Item("table", top, np.array([[0, 1, 2], [0, 2, 3]]), np.tile(np.eye(4), (20, 1, 1)))
    assert np.abs(torque(worm, pair, np.zeros(20), replace(HELD, supports=(table,)))).max() < 1.2


def test_the_muscle_that_lifts_works_and_shortens(worm, pair):
    made = cast(worm, bending(worm, "tip", np.linspace(0, 0.5, 20)), conditions=HELD, muscles=pair)
    values, lengthening = (
        by_name(made, part) for part in (made.activations.values, made.activations.lengthening)
    )
    assert values["top"].min() > 0.04 and values["under"].max() < 0.01
    assert -0.5 * 0.05 < lengthening["top"][-1] < -0.5 * 0.015
    assert lengthening["under"][-1] == pytest.approx(-lengthening["top"][-1], rel=0.1)


def test_effort_follows_mass_and_strength_but_hardly_a_muscle_s_size(worm, pair):
    def effort(muscles=pair, edits=(), **given):
        made = cast(
            worm, bending(worm, "tip", np.zeros(3)), Settings(**given), HELD, muscles=muscles, edits=edits
        )
        return made.activations.values[1, 0], np.linalg.det(
            jacobians(made.body.muscles[0].control, (9, 5, 3))
        ).mean()

    usual, volume = effort()
    assert effort(mass=4 * HALF_MASS)[0] == pytest.approx(2 * usual, rel=0.1)
    assert effort(muscularity=2.0)[0] == pytest.approx(usual / 2, rel=0.1)
    thin, less = effort(edits=(Edit("top", size=0.5),))
    assert thin == pytest.approx(usual, rel=0.15)
    assert 0.5 < less / volume < 0.6  # its ends keep their size


def test_a_humanoid_s_tail_gets_segments_and_muscles_beside_the_atlas(man):
    own = tuple(
        spindle(man, name, "tail", "tail_tip", (0, 0, up)) for name, up in (("tuck", -1), ("lift", 1))
    )
    made = cast(man, bending(man, "tail_tip", np.linspace(0, 0.6, 8)), muscles=own)
    skeleton, muscle = made.body.figure.skeleton, made.body.muscles[-1]
    assert skeleton.names == (*SEGMENTS, "bone:tail", "bone:tail_tip")
    assert [man.armature.names[bone] for bone in made.carriers[-2:]] == ["tail", "tail_tip"]
    assert {one.weights.shape[-1] for one in made.body.muscles} == {len(skeleton.names)}
    assert muscle.weights[0, ..., -2] == pytest.approx(1) and muscle.weights[-1, ..., -1] == pytest.approx(1)
    assert made.activations.values[:, :-2] == pytest.approx(EFFORT)
    assert made.activations.values[:, -1].min() > 5 * made.activations.values[:, -2].max()


def test_what_cannot_be_done_is_said(worm, man, pair):
    still = bending(worm, "tip", np.zeros(2))
    with pytest.raises(InputError, match=r"not a humanoid.*Add Muscle.*--add-muscle"):
        cast(worm, still)
    with pytest.raises(InputError, match=r"'top' is attached to 'fin'"):
        cast(worm, still, muscles=(replace(pair[0], origin="fin"),))
    with pytest.raises(InputError, match=r"Two muscles are called 'soleus\.L'"):
        cast(man, bending(man, "tail", np.zeros(2)), muscles=(replace(pair[0], name="soleus.L"),))
    with pytest.raises(InputError, match="lies along"):
        spindle(worm, "end on", "base", "tip", (0, 1, 0))
    assert (
        "full effort" in cast(worm, still, Settings(mass=900.0), HELD, muscles=pair).activations.warnings[0]
    )
    idle = cast(worm, still, muscles=(replace(pair[0], name="soleus.L", insertion="base"),)).activations
    assert "crosses no joint" in idle.warnings[0] and not idle.values.any()
