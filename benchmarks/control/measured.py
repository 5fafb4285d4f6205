"""Laboratory trials played on a body: a walk over force plates, and a box lift."""

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.characters import BODIES, DATA, load
from benchmarks.control.trial import Figures, Trial, posed
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body
from rlmuscle.control.axes import AXIS_NAMES
from rlmuscle.control.rigid import GRAVITY
from rlmuscle.control.trajectory import at_frames
from rlmuscle.rig.posing import pose
from rlmuscle.rig.rotations import Z, apply, blend, frame, inverse, swing
from rlmuscle.skeleton import INDEX, SEGMENTS, SIDES, Burden, Conditions
from tools.emg_prior import read_table

BOX_MASS = 8.0  # kg, assumed: the trial does not record it
BOX_AT_REST = 0.01  # m from where it starts or ends
SHOULDER_DEPTH = 0.04  # m, of the joint under the acromion


def moment_figures() -> Figures:
    figures = {}
    for label, (ours, theirs) in measured_walk(load(BODIES[0])[0])[1].items():
        figures[f"{label}_correlation"] = float(np.corrcoef(ours, theirs)[0, 1])
        figures[f"{label}_peak_ratio"] = float(np.abs(ours).max() / np.abs(theirs).max())
    return figures


def measured_walk(body: Body) -> tuple[Trial, dict[str, tuple[FloatArray, FloatArray]]]:
    """Rajagopal's walking trial on a body, and its right leg's loads: ours and the measured, per weight."""
    table = read_table(DATA / "emg" / "trials" / "rajagopal2016_walk.csv")
    subject_mass, subject_hip = 85.3, table["q_pelvis_ty"].max() - 0.07

    def turn(*columns: tuple[str, float]) -> Rotation:
        """OpenSim's flexion, bending and rotation as turns about our X, Y and Z."""
        angles = np.zeros((len(table), 3))
        for axis, (name, sign) in enumerate(columns):
            angles[:, axis] = sign * table[f"q_{name}"]
        return Rotation.from_euler("XYZ", angles, degrees=True)

    turns = {
        "pelvis": turn(("pelvis_tilt", -1), ("pelvis_list", -1), ("pelvis_rotation", 1)),
        "lumbar": turn(("lumbar_extension", -1), ("lumbar_bending", -1), ("lumbar_rotation", 1)),
    }
    for side, s, inward in (("L", "l", 1), ("R", "r", -1)):
        hip = (f"hip_flexion_{s}", -1), (f"hip_adduction_{s}", inward), (f"hip_rotation_{s}", -inward)
        turns[f"thigh.{side}"] = turn(*hip)
        turns[f"shin.{side}"] = turn((f"knee_angle_{s}", 1))
        turns[f"foot.{side}"] = turn((f"ankle_angle_{s}", -1))
        turns[f"upper_arm.{side}"] = turn(
            (f"arm_flex_{s}", -1), (f"arm_add_{s}", inward), (f"arm_rot_{s}", -inward)
        )
        turns[f"forearm.{side}"] = turn((f"elbow_flex_{s}", -1))
    skeleton = body.figure.skeleton
    scale = (skeleton.joints[INDEX["thigh.R"], 2] - body.figure.vertices[:, 2].min()) / subject_hip
    origin = np.column_stack([-table["q_pelvis_tz"], -table["q_pelvis_tx"], table["q_pelvis_ty"]])
    hips = origin + turns["pelvis"].apply([0.0, 0.056, -0.078])  # the model's hips, from its pelvis's origin
    # A body of another size moves alike when time scales with the square root of length.
    trial = Trial.of(body, posed(skeleton, 100.0 / np.sqrt(scale), scale * hips, turns))

    def ours(values: FloatArray) -> FloatArray:
        return at_frames(values, len(table), trial.motion.fps)

    weight = subject_mass * GRAVITY
    loads = {
        "vertical_force": (ours(trial.task.support.foot_load[:, 1]), table["ground_force_r_vy"] / weight)
    }
    for label, segment, column, sign in (
        ("hip_moment", "thigh", "hip_flexion", -1),
        ("knee_moment", "shin", "knee_angle", 1),
        ("ankle_moment", "foot", "ankle_angle", -1),
    ):
        torque = trial.task.net_torque[:, AXIS_NAMES.index(f"{segment}.R:x")] / (body.mass * GRAVITY)
        loads[label] = (sign * ours(torque) / scale, table[f"id_{column}_r_moment"] / weight)
    return trial, loads


def box_lift(body: Body) -> tuple[Trial, dict[str, FloatArray]]:
    """pyomeca's box lift on a body, and its EMG by electrode. The left arm mirrors the measured right."""
    table = read_table(DATA / "emg" / "trials" / "pyomeca_box_lift.csv")
    columns, times = table.dtype.names or (), table["time"]

    def at(*markers: str) -> FloatArray:
        """The middle (frames, 3) of some markers, with their gaps filled."""
        axes = [[table[f"{marker}_{axis}"] for axis in "xyz"] for marker in markers]
        filled = [
            [np.interp(times, times[~np.isnan(one)], one[~np.isnan(one)]) for one in xyz] for xyz in axes
        ]
        return np.mean(filled, axis=0).T

    facing = frame(Z, (at("ASISl", "PSISl") - at("ASISr", "PSISr")).mean(axis=0))
    spine = at("STER", "T1") - at("XIPH", "T10")
    chest = frame(spine, np.cross(at("T1") - at("STER"), spine))
    chest = chest @ chest[0].T @ facing  # the lifter starts upright
    shoulder, elbow, wrist = at("ACRO_tip") - SHOULDER_DEPTH * Z, at("EPICl", "EPICm"), at("STYLr", "STYLu")
    hinge = np.cross(wrist - elbow, elbow - shoulder)
    girdle = shoulder - at("STER")
    right = {
        "clavicle": chest @ swing(girdle[0] @ facing, apply(inverse(chest), girdle)),
        "upper_arm": frame(shoulder - elbow, hinge),
        "forearm": frame(elbow - wrist, hinge),
        "hand": frame(wrist - at("INDEX", "LASTC"), at("STYLu") - at("STYLr")),
    }
    turns = dict.fromkeys(SEGMENTS, np.tile(np.eye(3), (len(times), 1, 1)))
    turns |= dict.fromkeys(("thorax", "neck", "head"), facing.T @ chest)
    turns["lumbar"] = blend(turns["pelvis"], turns["thorax"], 0.5)
    mirror = np.diag([-1.0, 1.0, 1.0])
    for name, turn in right.items():
        turns[f"{name}.R"], turns[f"{name}.L"] = facing.T @ turn, mirror @ facing.T @ turn @ mirror
    skeleton = body.figure.skeleton
    motion = pose(skeleton, turns, np.tile(skeleton.joints[0], (len(times), 1)), 100.0)

    box = at(*(name[:-2] for name in columns if name.startswith("box_") and name.endswith("_x")))
    carried = np.minimum(*(np.linalg.norm(box - end, axis=1) for end in box[[0, -1]])) > BOX_AT_REST
    burdens = tuple(Burden(f"hand.{side}", BOX_MASS / 2 * carried) for side in SIDES)
    emg = {name[4:]: table[name] for name in columns if name.startswith("emg_")}
    return Trial.of(body, motion, Conditions(burdens)), emg
