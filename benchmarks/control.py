"""The control stage on bodies and subjects that it was not trained on. Needs bpy and the test data."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial.transform import Rotation

from rlmuscle.anatomy import fit_anatomy
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body
from rlmuscle.compute.devices import CPU
from rlmuscle.control import find_activations
from rlmuscle.control.axes import AXIS_NAMES
from rlmuscle.control.dynamics import Request
from rlmuscle.control.feedback import Controller, fixed_feedback
from rlmuscle.control.gait import PHASE_POINTS
from rlmuscle.control.muscles import line_muscles
from rlmuscle.control.policy import shipped_policy
from rlmuscle.control.prior import measured, muscles_under
from rlmuscle.control.rigid import GRAVITY, STEP, poses, to_segment
from rlmuscle.control.task import Task, prepare_task
from rlmuscle.control.tracking import Tracking, track
from rlmuscle.control.training.corpus import list_clips
from rlmuscle.control.trajectory import LEAD_IN, at_frames
from rlmuscle.flesh import Deformation
from rlmuscle.results import Activations
from rlmuscle.rig import map_rig, read_bvh, retarget_motion, sample_motion
from rlmuscle.rig.posing import pose
from rlmuscle.rig.rotations import Z, apply, blend, frame, inverse, swing
from rlmuscle.settings import QUALITY_TETS, Settings
from rlmuscle.skeleton import INDEX, PARENTS, SEGMENTS, SIDES, Burden, Conditions, Motion, Skeleton
from tools.emg_prior import read_table

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
BODIES = ("anny_lean_male_mixamo", "anny_female_makehuman", "anny_heavy_unreal", "anny_child")
ACTIONS = ("Squat", "Walk", "Kick", "Swim", "OverheadLift")
WEIGHT = Settings().emg_weight
LONGEST = 8.0  # s of each held-out clip
VASTI = ("vastus_lateralis", "vastus_medialis", "vastus_intermedius")
CURL_LOADS = (0, 5, 10, 20)  # kg
BOX_MASS = 8.0  # kg, assumed: the trial does not record it
BOX_AT_REST = 0.01  # m from where it starts or ends
SHOULDER_DEPTH = 0.04  # m, of the joint under the acromion
Figures = dict[str, float]


@dataclass(frozen=True)
class Trial:
    """A motion prepared for one body."""

    body: Body
    motion: Motion
    task: Task

    @classmethod
    def of(cls, body: Body, motion: Motion, conditions: Conditions | None = None) -> "Trial":
        return cls(body, motion, prepare_task(line_muscles(body), motion, conditions or Conditions()))

    def run(self, weight: float = WEIGHT, controller: Controller | None = None) -> Tracking:
        animated = poses(self.body.figure.skeleton, self.motion)
        return track(self.task, controller or shipped_policy().control, weight, animated, self.motion.fps)

    def mean_of(self, tracking: Tracking, muscles: Iterable[str], sides: Iterable[str] = SIDES) -> FloatArray:
        """Mean activation (frames,) of the muscles whose names start so."""
        names = self.task.muscles.names
        chosen = [i for i, name in enumerate(names) if name.startswith(tuple(muscles)) and name[-1] in sides]
        return tracking.activation[:, chosen].mean(axis=1)


def run(seed: int) -> Figures:
    """`seed` deals the held-out clips to the bodies, and picks the stretch of each long clip."""
    return (
        action_figures()
        | held_out_figures(seed)
        | emg_figures()
        | running_figures()
        | moment_figures()
        | box_lift_figures()
        | curl_figures()
        | bulge_figures()
        | speed()
    )


@cache
def load(name: str) -> tuple[Body, dict[str, Motion]]:
    """A test character and, for the first, its actions."""
    from rlmuscle_blender import curves, loading, sampling

    armature = loading.load_character(DATA / "characters" / f"{name}.glb")
    sample = sampling.sample_character(armature)
    rig = map_rig(sample.character)
    motions = {}
    for action in ACTIONS if name == BODIES[0] else ():
        curves.play_action(armature, action)
        frames = sampling.whole_range(armature)
        motions[action] = sample_motion(rig, sampling.sample_animation(armature, sample.space, frames))
    return fit_anatomy(rig.figure), motions


def clip_on(body: Body, path: Path, fps: float = 30.0) -> Motion:
    return retarget_motion(read_bvh(path), body.figure.skeleton, fps)


def action_figures() -> Figures:
    body, motions = load(BODIES[0])
    trials = {action: Trial.of(body, motion) for action, motion in motions.items()}
    results = {action: trial.run() for action, trial in trials.items()}
    figures = {}
    for action, result in results.items():
        figures[f"{action}_error_deg"] = result.error_deg
        figures[f"{action}_reserve_share"] = result.reserve_share
        figures[f"{action}_pelvis_residual"] = result.pelvis_residual

    # Rising is the lower half of each ascent; standing is the top twentieth of the pelvis's travel.
    height = motions["Squat"].position[:, 0, 2]
    level = (height - height.min()) / np.ptp(height)
    rising = (np.gradient(level) * motions["Squat"].fps > 0.1) & (level < 0.5)
    for label, muscles in (("vasti", VASTI), ("gluteus_maximus", ("gluteus_maximus",))):
        activation = trials["Squat"].mean_of(results["Squat"], muscles)
        figures[f"Squat_{label}_rising"] = float(activation[rising].mean())
        figures[f"Squat_{label}_standing"] = float(activation[level > 0.95].mean())
    for muscle in ("soleus", "gastrocnemius_medialis", "gastrocnemius_lateralis"):
        peaks = [trials["Walk"].mean_of(results["Walk"], [muscle], side).max() for side in SIDES]
        figures[f"Walk_{muscle}_peak"] = float(min(peaks))
    return figures


def held_out_figures(seed: int) -> Figures:
    """Means over clips, for the shipped policy and for each part that leads to it."""
    random = np.random.default_rng(seed)
    variants: dict[str, tuple[float, Controller | None]] = {
        "open_loop": (WEIGHT, lambda senses: Request(senses.wanted[0])),
        "optimiser": (WEIGHT, fixed_feedback),
        "supervised": (WEIGHT, shipped_policy("supervised").control),
        "ppo": (WEIGHT, None),
        "ppo_prior_off": (0.0, None),
        "ppo_prior_full": (1.0, None),
    }
    values: dict[str, list[float]] = defaultdict(list)
    for clip in list_clips(DATA / "motions"):
        if not clip.held_out:
            continue
        body, _ = load(BODIES[random.integers(len(BODIES))])
        motion = clip_on(body, clip.path)
        count = round(LONGEST * motion.fps)
        first = random.integers(max(motion.frames - count, 0) + 1)
        frames = slice(first, first + count)
        trial = Trial.of(body, Motion(motion.fps, motion.position[frames], motion.rotation[frames]))
        for name, (weight, controller) in variants.items():
            result = trial.run(weight, controller)
            values[f"{name}_error_deg"].append(result.error_deg)
            values[f"{name}_smoothed_error_deg"].append(result.smoothed_error_deg)
            values[f"{name}_reserve_share"].append(result.reserve_share)
            values[f"{name}_effort"].append(np.square(result.activation).mean())
            values[f"{name}_flicker"].append(np.abs(np.diff(result.activation, 2, axis=0)).mean())
            if name == "ppo":
                values[f"category_{clip.category}_error_deg"].append(result.error_deg)
                values[f"category_{clip.category}_reserve_share"].append(result.reserve_share)
                values[f"category_{clip.category}_pelvis_residual"].append(result.pelvis_residual)
    return {name: float(np.mean(column)) for name, column in values.items()}


def emg_figures() -> Figures:
    """Held-out walks on the adult bodies, averaged over strides, against measured walking EMG."""
    walks = [clip for clip in list_clips(DATA / "motions") if clip.held_out and clip.category == "walk"]
    bodies = [load(name)[0] for name in BODIES[:3]]
    trials = [Trial.of(body, clip_on(body, clip.path, 1 / STEP)) for body in bodies for clip in walks]
    falisse = falisse_curves()
    own = {name: np.array(curve) for name, curve in measured()["gait"]["walk"].items()}
    figures = {}
    for weight in (0.0, WEIGHT, 1.0):
        results = [trial.run(weight) for trial in trials]
        for label, curves, by_phase in (("falisse", falisse, False), ("prior", own, True)):
            ours = mean_strides(trials, results, list(curves), by_phase)
            figures[f"emg_{label}_weight_{weight:g}"] = float(
                correlations(ours, np.array([*curves.values()])).mean()
            )
    return figures


def running_figures() -> Figures:
    """Held-out runs against the running EMG, which the prior contains."""
    runs = [
        clip for clip in list_clips(DATA / "motions") if clip.held_out and clip.category.startswith("run")
    ]
    body, _ = load(BODIES[0])
    trials = [Trial.of(body, clip_on(body, clip.path, 1 / STEP)) for clip in runs]
    curves = measured()["gait"]["run"]
    figures = {}
    for weight in (0.0, WEIGHT):
        ours = mean_strides(trials, [trial.run(weight) for trial in trials], list(curves), True, "running")
        figures[f"emg_running_in_sample_weight_{weight:g}"] = float(
            correlations(ours, np.array([*curves.values()])).mean()
        )
    return figures


def falisse_curves() -> dict[str, FloatArray]:
    """Mean walking EMG (100,) by electrode, of a person whom the prior has not seen."""
    table = read_table(DATA / "emg" / "cycles" / "mean_sd.csv")
    table = table[(table["source"] == "falisse2019") & (table["percent"] < 100)]
    return {str(name): table["mean"][table["muscle"] == name] for name in np.unique(table["muscle"])}


def mean_strides(
    trials: list[Trial], results: list[Tracking], channels: list[str], by_phase: bool, kind: str = "walking"
) -> FloatArray:
    """Activation (channels, 100) from foot strike to foot strike, evenly in time or in gait phase."""
    strides = []
    for trial, result in zip(trials, results, strict=True):
        names, steps = trial.task.muscles.names, np.arange(len(trial.task.reference))
        for side, gait in zip(SIDES, trial.task.gaits, strict=True):
            signals = [result.activation[:, muscles_under(one, side, names)].mean(axis=1) for one in channels]
            for cycle in range(int(np.ceil(gait.phase[LEAD_IN])), int(gait.phase[-3])):
                share = np.arange(PHASE_POINTS) / PHASE_POINTS
                start, end = np.interp([cycle, cycle + 1], gait.phase, steps)
                at = (
                    np.interp(cycle + share, gait.phase, steps) if by_phase else start + share * (end - start)
                )
                if getattr(gait, kind)[int(start) : int(end)].mean() > 0.5:
                    strides.append([np.interp(at - LEAD_IN, np.arange(len(row)), row) for row in signals])
    return np.mean(strides, axis=0)


def correlations(ours: FloatArray, theirs: FloatArray) -> FloatArray:
    """Of each pair of cycles (rows, 100), after the best common shift of up to a tenth of a cycle."""
    by_shift = [
        np.diag(np.corrcoef(np.roll(ours, shift, axis=1), theirs), len(ours)) for shift in range(-10, 11)
    ]
    return max(by_shift, key=np.mean)


def posed(skeleton: Skeleton, fps: float, pelvis: FloatArray, turns: dict[str, Rotation]) -> Motion:
    """A motion from the pelvis's path (frames, 3) and each named joint's turn from the neutral pose."""
    position = np.empty((len(pelvis), len(SEGMENTS), 3))
    world = np.empty((len(pelvis), len(SEGMENTS), 3, 3))
    for segment, (name, parent) in enumerate(zip(SEGMENTS, PARENTS, strict=True)):
        turn = turns.get(name, Rotation.identity()).as_matrix()
        if parent < 0:
            position[:, segment], world[:, segment] = pelvis, turn
        else:
            offset = (skeleton.joints[segment] - skeleton.joints[parent]) @ skeleton.orientation[parent]
            position[:, segment] = position[:, parent] + world[:, parent] @ offset
            world[:, segment] = world[:, parent] @ turn
    return Motion(fps, position, world @ skeleton.orientation.swapaxes(1, 2))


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


def moment_figures() -> Figures:
    figures = {}
    for label, (ours, theirs) in measured_walk(load(BODIES[0])[0])[1].items():
        figures[f"{label}_correlation"] = float(np.corrcoef(ours, theirs)[0, 1])
        figures[f"{label}_peak_ratio"] = float(np.abs(ours).max() / np.abs(theirs).max())
    return figures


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


def box_lift_figures() -> Figures:
    """The prior's arm patterns come from this trial. Nothing is shifted in time."""
    trial, emg = box_lift(load(BODIES[0])[0])
    under = {name: muscles_under(name, "R", trial.task.muscles.names) for name in emg}
    figures = {"emg_box_lift_muscles": float(sum(map(bool, under.values())))}
    for weight in (0.0, WEIGHT, 1.0):
        activation = trial.run(weight).activation
        each = [
            np.corrcoef(activation[:, own].mean(axis=1), emg[name])[0, 1]
            for name, own in under.items()
            if own
        ]
        figures[f"emg_box_lift_in_sample_weight_{weight:g}"] = float(np.mean(each))
    return figures


def curl(body: Body) -> Motion:
    """Both elbows bend to 120 degrees and back in three seconds, palms up."""
    bend = np.radians(65.0 - 55.0 * np.cos(np.linspace(0.0, 2.0 * np.pi, 73)))
    elbow = Rotation.from_rotvec(np.outer(-bend, [1.0, 0.0, 0.0]))
    pelvis = np.tile(body.figure.skeleton.joints[0], (len(bend), 1))
    return posed(body.figure.skeleton, 24.0, pelvis, {"forearm.L": elbow, "forearm.R": elbow})


def curl_figures() -> Figures:
    body, _ = load(BODIES[0])
    figures = {}
    for kilograms in CURL_LOADS:
        trial = Trial.of(body, curl(body), Conditions.carrying({"hand.R": kilograms}))
        result = trial.run()
        for muscle in ("biceps_brachii", "triceps_brachii"):
            figures[f"curl_{kilograms}kg_{muscle}"] = float(trial.mean_of(result, [muscle], "R").mean())
    return figures


def bulge_figures() -> Figures:
    """How far the skin over the biceps stands out in the curl, beyond where it is with slack muscles."""
    body, _ = load(BODIES[0])
    figure, motion, arm = body.figure, curl(body), INDEX["upper_arm.R"]
    local = to_segment(figure.skeleton, arm, figure.vertices)
    along = local[:, 2] / to_segment(figure.skeleton, arm, figure.skeleton.tips[arm])[2]
    front = (
        (figure.weights[:, arm] > 0.5) & (along > 0.4) & (along < 0.8) & (-local[:, 1] > np.abs(local[:, 0]))
    )

    def forward_mm(activations: Activations) -> float:
        chunks = Deformation(body, motion, activations, tets=QUALITY_TETS["draft"], device=CPU).chunks()
        shifts = np.vstack([chunk.skin[:, front] for chunk in chunks])
        return float(-1000 * (shifts @ figure.skeleton.orientation[arm, :, 1]).mean())

    results = {
        kilograms: find_activations(
            body, motion, WEIGHT, conditions=Conditions.carrying({"hand.R": kilograms})
        )
        for kilograms in CURL_LOADS
    }
    slack = forward_mm(replace(results[0], values=0 * results[0].values))
    return {
        f"curl_{kilograms}kg_skin_bulge_mm": forward_mm(one) - slack for kilograms, one in results.items()
    }


def speed() -> Figures:
    """Processor time of the whole stage, which runs on one core."""
    body, _ = load(BODIES[0])
    motion = clip_on(body, DATA / "motions" / "cmu_29_01.bvh", 24.0)
    motion = Motion(motion.fps, motion.position[:250], motion.rotation[:250])
    started = time.process_time()
    find_activations(body, motion, WEIGHT)
    seconds = time.process_time() - started
    figures = {"seconds_per_250_frames": seconds, "times_real_time": motion.frames / motion.fps / seconds}
    if find_spec("opensim"):
        figures["times_opensim"] = opensim_seconds_per_frame() / (seconds / motion.frames)
    return figures


def opensim_seconds_per_frame(frames: int = 20) -> float:
    """OpenSim's static optimisation of its 80 leg muscles in the measured walk, less its start-up."""
    import opensim

    opensim.Logger.removeFileSink()
    opensim.Logger.setLevelString("off")
    table = read_table(DATA / "emg" / "trials" / "rajagopal2016_walk.csv")
    model = opensim.Model(str(DATA / "anatomy" / "models" / "legs_LaiUhlrich2022.osim"))
    for coordinate in model.getCoordinateSet():
        if not coordinate.getName().endswith("_beta"):  # the kneecaps follow the knees
            reserve = opensim.CoordinateActuator(coordinate.getName())
            reserve.setName(f"{coordinate.getName()}_reserve")
            reserve.setOptimalForce(100.0 if coordinate.getName().startswith("pelvis") else 1.0)
            model.addForce(reserve)
    columns = [name for name in table.dtype.names or () if name.startswith("q_")]

    with TemporaryDirectory() as folder:
        angles, setup, model_file = (
            str(Path(folder) / name) for name in ("walk.mot", "setup.xml", "legs.osim")
        )
        header = "inDegrees=yes\nendheader\n" + "\t".join(["time", *(name[2:] for name in columns)])
        rows = np.column_stack([table[name] for name in ("time", *columns)])
        np.savetxt(
            angles,
            rows,
            delimiter="\t",
            header=f"walk\nversion=1\nnRows={len(rows)}\nnColumns={rows.shape[1]}\n{header}",
            comments="",
        )
        model.finalizeConnections()
        model.printToXML(model_file)

        def seconds(count: int) -> float:
            tool, analysis = opensim.AnalyzeTool(), opensim.StaticOptimization()
            tool.setModelFilename(model_file)
            tool.setCoordinatesFileName(angles)
            tool.setResultsDir(folder)
            tool.setInitialTime(table["time"][10])
            tool.setFinalTime(table["time"][10 + count])
            tool.updAnalysisSet().cloneAndAppend(analysis)
            tool.printToXML(setup)
            tool = opensim.AnalyzeTool(setup)
            started = time.process_time()
            tool.run()
            return time.process_time() - started

        return (seconds(2 + frames) - seconds(2)) / frames
