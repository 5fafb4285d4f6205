"""Checks CUDA against the CPU, and times the full body on both. It needs no Blender and no outside data."""

import numpy as np

from benchmarks.workload import distances_mm, rms, solve, squat
from rlmuscle.compute import threads
from rlmuscle.compute.devices import CPU, open_device
from rlmuscle.errors import InputError
from rlmuscle.flesh import Deformation, specimens
from rlmuscle.flesh.tissue import Drive
from rlmuscle.settings import QUALITY_TETS


def run(seed: int) -> dict[str, float | str]:
    try:
        card = open_device("cuda", specimens.check_device)
    except InputError as error:
        raise SystemExit(f"Nothing was measured. {error}") from error

    drive = Drive(activation=np.linspace(0, 1, 12)[:, None] * (1, 0.5))
    limbs = [specimens.play(specimens.limb(), drive, 12, device=device) for device in (card, CPU)]
    figures: dict[str, float | str] = {
        "card": card.name,
        "contact_difference_max_mm": float(distances_mm(*limbs).max()),
    }

    workload = squat(seed)
    for quality, tets in QUALITY_TETS.items():
        on_card, on_cpu = (Deformation(*workload, tets=tets, device=device) for device in (card, CPU))
        (frames, card_ms), (cpu_frames, cpu_ms) = solve(on_card), solve(on_cpu)
        difference = distances_mm(frames, cpu_frames)
        solver = on_card.solver()
        figures |= {
            f"{quality}_tets": on_card.tets,
            f"{quality}_cuda_ms_per_frame": card_ms,
            f"{quality}_cpu_ms_per_frame": cpu_ms,
            f"{quality}_difference_rms_mm": rms(difference),
            f"{quality}_difference_max_mm": float(difference.max()),
            f"{quality}_repeat_difference_max_mm": float(distances_mm(frames, solve(on_card)[0]).max()),
            f"{quality}_card_mib": solver.runner.nbytes / 2**20,
            f"{quality}_kernels_per_frame": len(threads.launches(solver.program)),
        }
    return figures
