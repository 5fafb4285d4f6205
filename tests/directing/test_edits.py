"""Picking muscles by name, and what edits, curves, regions and maps do to them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rlmuscle.directing import atlas_sizes, edited
from rlmuscle.direction import Curves, Direction, Edit
from rlmuscle.errors import InputError
from rlmuscle.groups import GROUPS, atlas_regions, chosen
from rlmuscle.settings import LOOKS, QUALITY_TETS, Settings
from rlmuscle.skeleton import INDEX
from tests.directing.casting import EFFORT, bending, by_name, cast
from tools.settings_page import PAGE, page


def picked(names, **own):
    regions = {**atlas_regions(), **own}
    return set(np.array(list(regions))[chosen(names, regions)])


@pytest.fixture(scope="module")
def curl(man):
    return bending(man, "forearm.L", np.linspace(0, -1.2, 5))


def test_names_pick_muscles_groups_regions_and_sides():
    assert picked("soleus") == {"soleus.L", "soleus.R"}
    assert picked("biceps.L") == {"biceps_brachii_long.L", "biceps_brachii_short.L"}
    assert picked("quadriceps.R") == picked("vastus.R, rectus_femoris.R") < picked("leg.R") < picked("all.R")
    assert picked("flexor_carpi_ulnaris.L") == {"flexor_carpi_ulnaris.L"}  # and not its ulnar head
    assert picked("own", **{"wing, long_l": "own"}) == picked("wing, long.L", **{"wing, long_l": "own"})
    assert all(len(picked(f"{group}.L")) >= 2 for group in GROUPS)


def test_a_mistyped_name_is_refused_with_what_is_near():
    with pytest.raises(InputError, match=r"'quadraceps'.*Try: quadriceps"):
        picked("soleus, quadraceps")


share = st.floats(0, 1)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(share, st.floats(0, 10), st.floats(-1, 1), share, share)
def test_an_edit_keeps_activation_in_range_and_spares_other_muscles(value, gain, offset, override, level):
    values, first = np.full((1, 2), value), np.array([True, False])
    edit = Edit("", *(np.array([number]) for number in (gain, offset, override, level)))
    free, after = np.clip(gain * value + offset, 0, 1), edited(values, [(first, edit)])[0]
    assert min(free, level) - 1e-9 <= after[0] <= max(free, level) + 1e-9
    assert after[1] == value
    assert edited(values, [(first, Edit("", mute=np.ones(1))), (first, edit)])[0, 0] == 0


def test_edits_act_frame_by_frame_and_in_order(man, curl):
    edits = (
        Edit("arm", gain=np.array([2.0])),
        Edit("biceps.L", offset=np.array([0.1])),
        Edit("brachialis.R", override=np.linspace(0, 1, 5), level=np.array([0.8])),
    )
    made = cast(man, curl, edits=edits)
    values = by_name(made, made.activations.values)
    assert values["biceps_brachii_long.L"] == pytest.approx(0.5)
    assert values["biceps_brachii_long.R"] == pytest.approx(0.4)
    assert values["brachialis.R"] == pytest.approx(np.linspace(0.4, 0.8, 5))
    assert values["soleus.L"] == pytest.approx(EFFORT)
    assert made.tets == QUALITY_TETS["standard"]


def test_sizes_multiply():
    direction = Direction((Edit("biceps", size=1.5), Edit("biceps_brachii_long.L", size=0.5), Edit("leg")))
    sizes = atlas_sizes(direction)
    assert sizes == dict.fromkeys(picked("biceps"), 1.5) | {"biceps_brachii_long.L": 0.75}


def test_curves_are_taken_as_they_are(man, curl):
    ramp = np.linspace(0, 1.2, 5)
    direction = {"curves": Curves(("brachialis.L", "gone"), np.column_stack([ramp, ramp]))}
    made = cast(
        man, curl, Settings(source="curves", region="arm.L"), edits=(Edit("all", gain=0.5),), **direction
    )
    values = by_name(made, made.activations.values)
    assert values.pop("brachialis.L") == pytest.approx(ramp.clip(0, 1))
    assert not np.any(list(values.values()))
    assert "stay slack: biceps_brachii_long.L" in made.activations.warnings[0]
    assert by_name(made, made.activations.lengthening)["brachialis.L"][-1] < -0.01


def test_a_region_has_its_muscles_its_share_of_tets_and_its_skin(man, curl):
    painted = np.full(len(man.skin.vertices), 0.5)
    made = cast(man, curl, Settings(region="leg.L", **LOOKS["heroic"]), influence=painted, fat=2 * painted)
    assert {muscle.name for muscle in made.body.muscles} == picked("leg.L")
    assert made.activations.values.shape == (5, len(made.body.muscles))
    assert 0.1 < made.tets / QUALITY_TETS["standard"] < 0.3
    on = made.body.figure.weights.argmax(axis=1)
    assert made.look.influence[on == INDEX["shin.L"]] == pytest.approx(0.5)
    assert not made.look.influence[np.isin(on, [INDEX["shin.R"], INDEX["thorax"], INDEX["forearm.L"]])].any()
    assert made.look.exaggeration == LOOKS["heroic"]["exaggeration"]
    assert made.look.fat == pytest.approx(1)


@pytest.mark.parametrize(
    ("given_settings", "direction", "message"),
    [
        ({"jiggle": 9.0}, {}, "jiggle is 9. Give 0 to 3"),
        ({"quality": "best"}, {}, "Choose from: draft"),
        ({"region": "wing"}, {}, "No muscle, group or region is called 'wing'"),
        ({"source": "curves"}, {}, "no activation curves"),
        ({"source": "curves"}, {"curves": Curves(("soleus.L",), np.zeros((2, 1)))}, "each of the 5 frames"),
        ({}, {"edits": (Edit("calf", gain=np.array([np.nan])),)}, "gain of 'calf' is nan"),
        ({}, {"edits": (Edit("calf", offset=np.zeros(3)),)}, "has 3 values"),
        ({}, {"fat": np.ones(3)}, "fat map needs a number"),
    ],
)
def test_bad_direction_is_refused(man, curl, given_settings, direction, message):
    with pytest.raises(InputError, match=message):
        cast(man, curl, Settings(**given_settings), **direction)


def test_the_reference_page_is_as_the_settings_declare():
    assert PAGE.read_text(encoding="utf-8") == page(), "run: python -m tools.settings_page"
