import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.control.trial import arms_of, turned
from rlmuscle.body import Body
from rlmuscle.control.axes import part
from rlmuscle.control.muscles import TABLE, LineMuscles, line_muscles
from rlmuscle.control.task import ArmLayout
from rlmuscle.control.tracing import ROUTES
from tools.muscle_routes import measured_routes
from tools.muscle_table import measured_table


def table() -> list[dict[str, str]]:
    with TABLE.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("name", "axis", "degrees", "millimetres"),
    [
        ("vastus_lateralis.L", "shin.L:x", (0, 155), (-55, -12)),
        ("biceps_femoris_long.L", "shin.L:x", (0, 155), (8, 55)),
        ("gluteus_maximus.L", "thigh.L:x", (-135, 25), (10, 80)),
        ("semitendinosus.L", "thigh.L:x", (-135, 0), (10, 90)),
        ("iliacus.L", "thigh.L:x", (-100, 25), (-65, -15)),
        ("soleus.L", "foot.L:x", (-45, 45), (25, 60)),
        ("biceps_brachii_long.L", "forearm.L:x", (-145, 0), (-60, -8)),
        ("triceps_brachii_lateral.L", "forearm.L:x", (-145, 0), (10, 35)),
        ("deltoid_lateral.L", "upper_arm.L:y", (-175, 0), (-50, -10)),
        ("latissimus_dorsi_lower.L", "upper_arm.L:y", (-150, -20), (8, 90)),
        ("pronator_teres.L", "hand.L:z", (-170, 0), (-12, -4)),
        ("flexor_carpi_radialis.L", "hand.L:x", (-60, 60), (-30, -5)),
        ("trapezius_upper.L", "clavicle.L:y", (-25, 5), (-90, -10)),
        ("longissimus_thoracis.L", "lumbar:x", (-20, 55), (-85, -25)),
    ],
)
def test_moment_arm_keeps_sign_and_size_through_the_range(
    muscles: LineMuscles, name: str, axis: str, degrees: tuple[int, int], millimetres: tuple[int, int]
) -> None:
    arms = 1000 * arms_of(muscles, name, axis, np.linspace(*degrees, 30))
    assert millimetres[0] < arms.min() <= arms.max() < millimetres[1]


def test_a_muscle_shortens_by_the_work_of_its_moment_arm(muscles: LineMuscles) -> None:
    degrees = np.linspace(-120, 20, 281)
    for name in ("gluteus_maximus.R", "rectus_femoris.R", "adductor_magnus.R"):
        length = muscles.paths.lengthening(turned("thigh.R:x", degrees))[:, muscles.names.index(name)]
        arms = arms_of(muscles, name, "thigh.R:x", (degrees[1:] + degrees[:-1]) / 2)
        np.testing.assert_allclose(-np.diff(length) / np.radians(np.diff(degrees)), arms, atol=2e-4)


def test_every_muscle_has_leverage_and_a_row_in_the_table(muscles: LineMuscles) -> None:
    arms = ArmLayout(muscles).matrices(muscles.paths.moment_arms(muscles.paths.rest[None]))[0]
    assert np.abs(arms).max(axis=0).min() > 0.003
    assert {part(name) for name in muscles.names} == {row["muscle"] for row in table()}


def test_a_muscle_that_the_table_lacks_gets_its_strength_from_its_volume(
    body: Body, muscles: LineMuscles
) -> None:
    index = muscles.names.index("brachialis.L")
    renamed = line_muscles(replace(body, muscles=(replace(body.muscles[index], name="unknown.L"),)))
    assert 0.2 < renamed.max_force[0] / muscles.max_force[index] < 2.0


def test_the_table_holds_the_models_parameters(data_dir: Path) -> None:
    assert table() == measured_table(data_dir)


def test_the_routes_are_the_models(data_dir: Path) -> None:
    assert list(csv.reader(ROUTES.read_text().splitlines())) == measured_routes(data_dir)


def test_leverage_follows_height_and_not_the_fit(body: Body, muscles: LineMuscles) -> None:
    squeezed = tuple(replace(one, control=one.control * [0.9, 0.8, 1.0]) for one in body.muscles)
    taller = line_muscles(replace(body, muscles=squeezed, height=1.2 * body.height))
    rest = muscles.paths.rest[None]
    np.testing.assert_allclose(
        taller.paths.moment_arms(rest), 1.2 * muscles.paths.moment_arms(rest), atol=1e-5
    )
