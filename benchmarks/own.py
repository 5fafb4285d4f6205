"""How well, and how fast, an anatomist's meshes become muscles."""

import time
from pathlib import Path

import igl
import numpy as np

from rlmuscle.anatomy.quality import lattice_points, lattice_surface
from rlmuscle.direction import OwnMuscle
from rlmuscle.errors import InputError
from rlmuscle.own.shaping import shape_muscle

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
MESHES = 24
LEAST_VOLUME = 2e-5  # m3; smaller muscles, such as those of the hand, hardly show
CELLS = (16, 6, 3)


def _volume(vertices: np.ndarray, triangles: np.ndarray) -> float:
    return np.linalg.det((vertices - vertices.mean(axis=0))[triangles]).sum() / 6


def run(seed: int) -> dict[str, float]:
    with np.load(DATA / "anatomy" / "meshes" / "muscles.npz") as file:
        names = [key.removesuffix(".v") for key in file.files if key.endswith("_r.v")]
        meshes = {name: (file[f"{name}.v"].astype(float), file[f"{name}.f"].astype(int)) for name in names}
    large = [name for name in names if _volume(*meshes[name]) > LEAST_VOLUME]
    spine, faces, rows = np.linspace([0, 0, 2], [0, 0, -1], 200), lattice_surface(CELLS), []
    for name in np.random.default_rng(seed).choice(large, MESHES, replace=False).tolist():
        started = time.process_time()
        try:
            muscle = shape_muscle(OwnMuscle(name, "", "", *meshes[name]), spine)
        except InputError as error:
            print(error)
            continue
        seconds, points = time.process_time() - started, lattice_points(muscle.control, CELLS)
        distance = np.sqrt(igl.point_mesh_squared_distance(points[np.unique(faces)], *meshes[name])[0]).mean()
        rows.append((seconds, 1000 * distance, abs(_volume(points, faces) / _volume(*meshes[name]) - 1)))
    figures = {"meshes": MESHES, "refused": MESHES - len(rows)}
    for label, values in zip(("cpu_seconds", "distance_mm", "volume_error"), np.transpose(rows), strict=True):
        figures |= {f"{label}_median": float(np.median(values)), f"{label}_max": float(values.max())}
    return figures
