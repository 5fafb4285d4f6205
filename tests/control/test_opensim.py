"""Hill curves and moment arms against OpenSim's, whose paths wrap the bones of other people."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rlmuscle import hill
from rlmuscle.control.axes import AXIS_NAMES, JOINTS
from rlmuscle.control.muscles import LineMuscles
from rlmuscle.control.task import ArmLayout
from rlmuscle.skeleton import INDEX

opensim = pytest.importorskip("opensim")
opensim.Logger.removeFileSink()
opensim.Logger.setLevelString("off")

LEGS, ELBOW = "legs_LaiUhlrich2022.osim", "elbow_arm26.osim"
# Our axis: the model, its coordinate, that coordinate's sign on our axis, angles (degrees), and muscles.
CASES = {
    "thigh.R:x": (LEGS, "hip_flexion_r", -1, (-10, 20, 50, 80, 110), {
        "gluteus_maximus": "glmax2_r", "biceps_femoris_long": "bflh_r", "semitendinosus": "semiten_r",
        "semimembranosus": "semimem_r", "rectus_femoris": "recfem_r", "iliacus": "iliacus_r",
        "psoas_major": "psoas_r"}),
    "thigh.R:y": (LEGS, "hip_adduction_r", -1, (-30, -10, 10), {
        "gluteus_medius_anterior": "glmed1_r", "gluteus_medius_posterior": "glmed3_r",
        "gluteus_minimus": "glmin2_r", "adductor_longus": "addlong_r", "adductor_magnus": "addmagMid_r"}),
    "shin.R:x": (LEGS, "knee_angle_r", 1, (5, 30, 60, 90, 120), {
        "vastus_lateralis": "vaslat_r", "vastus_medialis": "vasmed_r", "vastus_intermedius": "vasint_r",
        "rectus_femoris": "recfem_r", "biceps_femoris_long": "bflh_r", "semitendinosus": "semiten_r",
        "semimembranosus": "semimem_r", "gastrocnemius_medialis": "gasmed_r"}),
    "foot.R:x": (LEGS, "ankle_angle_r", -1, (-30, -10, 10, 30), {
        "soleus": "soleus_r", "gastrocnemius_medialis": "gasmed_r", "tibialis_anterior": "tibant_r"}),
    "forearm.R:x": (ELBOW, "r_elbow_flex", -1, (5, 45, 90, 125), {
        "biceps_brachii_long": "BIClong", "brachialis": "BRA", "triceps_brachii_lateral": "TRIlat",
        "triceps_brachii_long": "TRIlong"}),
}  # fmt: skip


def compare_arms(muscles: LineMuscles, data_dir: Path) -> dict[tuple[str, str], np.ndarray]:
    """Our moment arms and OpenSim's (2, angles), m, by axis and muscle."""
    models = {name: opensim.Model(str(data_dir / "anatomy" / "models" / name)) for name in (LEGS, ELBOW)}
    result = {}
    for axis, (file, name, sign, degrees, pairs) in CASES.items():
        segment, letter = axis.split(":")
        turns = np.zeros((len(degrees), len(JOINTS), 3))
        turns[:, JOINTS.index(INDEX[segment]), "xyz".index(letter)] = sign * np.radians(degrees)
        pose = np.roll(Rotation.from_rotvec(turns.reshape(-1, 3)).as_quat(), 1, axis=1)
        ours = ArmLayout(muscles).matrices(muscles.paths.moment_arms(pose.reshape(len(degrees), -1, 4)))
        model = models[file]
        state, coordinate = model.initSystem(), model.getCoordinateSet().get(name)
        for muscle, counterpart in pairs.items():
            theirs = []
            for angle in np.radians(degrees):
                coordinate.setValue(state, angle)
                theirs.append(model.getMuscles().get(counterpart).computeMomentArm(state, coordinate))
            column = ours[:, AXIS_NAMES.index(axis), muscles.names.index(f"{muscle}.R")]
            result[axis, muscle] = np.array([sign * column, theirs])
    return result


def test_moment_arms_agree_with_opensim(muscles: LineMuscles, data_dir: Path) -> None:
    arms = compare_arms(muscles, data_dir)
    assert all((ours * theirs > 0).all() for ours, theirs in arms.values())
    misfit = np.array([abs(ours.mean() / theirs.mean() - 1) for ours, theirs in arms.values()])
    assert np.mean(misfit < 0.25) >= 0.75
    assert np.median(misfit) < 0.2


def test_the_force_length_curves_are_thelens(data_dir: Path) -> None:
    model = opensim.Model(str(data_dir / "anatomy" / "models" / ELBOW))
    muscle = opensim.Thelen2003Muscle.safeDownCast(model.updMuscles().get("BRA"))
    muscle.set_KshapeActive(0.45)
    muscle.set_KshapePassive(4.0)
    muscle.set_FmaxMuscleStrain(0.6)
    state = model.initSystem()
    for length in np.linspace(0.45, 1.6, 24, dtype=np.float32):
        muscle.setFiberLength(state, float(length) * muscle.getOptimalFiberLength())
        model.realizePosition(state)
        assert hill.active_force_length(length) == pytest.approx(
            muscle.getActiveForceLengthMultiplier(state), abs=0.01
        )
        assert hill.passive_force_length(length) == pytest.approx(
            muscle.getPassiveForceMultiplier(state), abs=0.01
        )
