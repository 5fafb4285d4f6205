"""Checks CUDA against the CPU, and times the full body on both. It needs no Blender and no outside data."""

from importlib.util import find_spec

import numpy as np

from benchmarks.workload import (
    Figures,
    card_structure,
    configurations,
    distances_mm,
    prefixed,
    rms,
    solve,
    squat,
    variant,
)
from rlmuscle.compute.devices import CPU, open_device
from rlmuscle.errors import InputError
from rlmuscle.flesh import Deformation, specimens
from rlmuscle.settings import QUALITY_TETS


def run(seed: int) -> Figures:
    try:
        card = open_device("cuda", specimens.check_device)
    except InputError as error:
        raise SystemExit(f"Nothing was measured. {error}") from error

    workload = squat(seed)
    bodies = {name: Deformation(*workload, tets=tets, device=card) for name, tets in QUALITY_TETS.items()}
    high = bodies.pop("high")
    figures: Figures = {"card": card.name}
    for name, body in (bodies | configurations(high)).items():
        figures |= prefixed(name, _compare(body))
    if find_spec("newton"):
        from benchmarks.solver import race, speed

        figures["newton_xpbd_ms_per_frame"] = speed.newton_xpbd_ms(high, card.kind)
        figures |= race.measure(workload[0], card)
    return figures


def _compare(body: Deformation) -> Figures:
    (frames, card_ms, program), (cpu_frames, cpu_ms, _) = solve(body), solve(variant(body, CPU))
    difference = distances_mm(frames, cpu_frames)
    skins = np.array(
        [one.skin[:, :3] - other.skin[:, :3] for one, other in zip(frames, cpu_frames, strict=True)]
    )
    return card_structure(program) | {
        "tets": body.tets,
        "cuda_ms_per_frame": card_ms,
        "cpu_ms_per_frame": cpu_ms,
        "difference_rms_mm": rms(difference),
        "difference_max_mm": float(difference.max()),
        "skin_difference_max_mm": 1000 * float(np.linalg.norm(skins, axis=-1).max(initial=0)),
        "repeat_difference_max_mm": float(distances_mm(frames, solve(body)[0]).max()),
    }
