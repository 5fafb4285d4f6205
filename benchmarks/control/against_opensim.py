"""Hill curves and moment arms against OpenSim's. Needs PyPI's `opensim`."""

import numpy as np
import opensim

from benchmarks.characters import BODIES, DATA, load
from benchmarks.control.trial import Figures, arms_of
from rlmuscle import hill
from rlmuscle.arrays import FloatArray
from rlmuscle.control.muscles import LineMuscles, line_muscles
from rlmuscle.control.rigid import MODEL_HEIGHT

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


def opensim_figures() -> Figures:
    arms = compare_arms(line_muscles(load(BODIES[0])[0]))
    misfits = [abs(ours.mean() / theirs.mean() - 1) for ours, theirs in arms.values()]
    return {
        "hill_curve_error": max(hill_errors().values()),
        "moment_arms": len(arms),
        "moment_arms_of_right_sign": sum(bool((ours * theirs > 0).all()) for ours, theirs in arms.values()),
        "moment_arms_within_a_quarter": sum(bool(misfit <= 0.25) for misfit in misfits),
        "moment_arm_worst_misfit": float(max(misfits)),
    }


def compare_arms(muscles: LineMuscles) -> dict[tuple[str, str], FloatArray]:
    """Our moment arms, at the models' height, and OpenSim's (2, angles), m, by axis and muscle."""
    models = {name: _model(name) for name in (LEGS, ELBOW)}
    result = {}
    for axis, (file, name, sign, degrees, pairs) in CASES.items():
        model = models[file]
        state, coordinate = model.initSystem(), model.getCoordinateSet().get(name)
        for muscle, counterpart in pairs.items():
            theirs = []
            for angle in np.radians(degrees):
                coordinate.setValue(state, angle)
                theirs.append(model.getMuscles().get(counterpart).computeMomentArm(state, coordinate))
            ours = sign * arms_of(muscles, f"{muscle}.R", axis, sign * np.array(degrees))
            result[axis, muscle] = np.array([ours * MODEL_HEIGHT / muscles.body.height, theirs])
    return result


def hill_errors() -> Figures:
    """The largest gap of each curve from that of a `Thelen2003Muscle`, in peak isometric forces."""
    model = _model(ELBOW)
    muscle = opensim.Thelen2003Muscle.safeDownCast(model.updMuscles().get("BRA"))
    muscle.set_KshapeActive(float(hill.ACTIVE_WIDTH))
    muscle.set_KshapePassive(float(hill.PASSIVE_SHAPE))
    muscle.set_FmaxMuscleStrain(float(hill.PASSIVE_STRAIN))
    muscle.set_Af(float(hill.VELOCITY_SHAPE))
    muscle.set_Flen(float(hill.ECCENTRIC_FORCE))
    state = model.initSystem()
    muscle.setActivation(state, 1.0)
    optimal = muscle.getOptimalFiberLength()
    taut = (muscle.getLength(state) - muscle.getTendonSlackLength()) / optimal
    rows = []
    # Just short of `taut`, the tendon's pull drives the fibre through its whole range of speeds.
    for length in (*np.linspace(0.45, 1.6, 24), *np.linspace(taut - 0.03, taut, 40)):
        muscle.setFiberLength(state, length * optimal)
        model.realizeVelocity(state)
        rows.append(
            (
                length,
                muscle.getActiveForceLengthMultiplier(state),
                muscle.getPassiveForceMultiplier(state),
                muscle.getFiberVelocity(state) / optimal,
                muscle.getForceVelocityMultiplier(state),
            )
        )
    length, active, passive, velocity, factor = np.array(rows, np.float32).T
    # Beyond these forces OpenSim extrapolates, so as to invert the curve.
    curved = (factor > 0.0) & (factor < 0.95 * hill.ECCENTRIC_FORCE)
    assert velocity[curved].min() < -5.0 and velocity[curved].max() > 0.5
    return {
        "active": float(np.abs(hill.active_force_length(length) - active).max()),
        "passive": float(np.abs(hill.passive_force_length(length) - passive).max()),
        "velocity": float(np.abs(hill.force_velocity(velocity) - factor)[curved].max()),
    }


def _model(name: str) -> opensim.Model:
    return opensim.Model(str(DATA / "anatomy" / "models" / name))
