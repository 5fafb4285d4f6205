"""The stage's speed, against real time and against OpenSim's static optimisation."""

import time
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.characters import BODIES, DATA, WEIGHT, clip_on, load
from benchmarks.control.trial import Figures
from rlmuscle.control import find_activations
from rlmuscle.control.policy import shipped_policy
from rlmuscle.skeleton import Motion
from tools.emg_prior import read_table


def speed_figures() -> Figures:
    """Processor time of the whole stage, which runs on one core."""
    body, _ = load(BODIES[0])
    motion = clip_on(body, DATA / "motions" / "cmu_29_01.bvh", 24.0)
    motion = Motion(motion.fps, motion.position[:250], motion.rotation[:250])
    shipped_policy()  # imports are not timed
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
