"""The whole way, from a click on Simulate Muscles to the bake, on a real character and clip.

Each click is made in a Blender of its own (`benchmarks.click`), with no stage in the cache unless the figure
says so. A short bake first compiles the kernels. Memory is the peak of Blender and the worker together.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

FRAMES = 250
LONG_FRAMES = 2500
DENSE_VERTICES = 150_000


def run(seed: int) -> dict[str, float]:
    """The seed picks the first frame."""
    with tempfile.TemporaryDirectory() as folder:

        def click(
            cache: str, frames: int = FRAMES, quality: str = "draft", **more: object
        ) -> dict[str, float]:
            order = {
                "first": 1 + seed % FRAMES,
                "frames": frames,
                "quality": quality,
                "folder": folder,
                **more,
            }
            return _measure(order, Path(folder, cache))

        click("warm", 2)
        new = click("standard", quality="standard", inspect=True)
        again = click("standard", quality="standard", emg_weight=0.8)
        draft, long, dense = (
            click("draft"),
            click("long", LONG_FRAMES),
            click("dense", vertices=DENSE_VERTICES),
        )
    return {
        **new,
        "emg_change_seconds": again["seconds"],
        "draft_frames_per_second": FRAMES / draft["seconds"],
        "draft_seconds": draft["seconds"],
        "draft_worker_memory_gb": draft["worker_memory_gb"],
        **_against("long", long, draft, "frames"),
        **_against("dense", dense, draft, "vertices"),
    }


def _against(name: str, large: dict[str, float], draft: dict[str, float], size: str) -> dict[str, float]:
    """Time is linear, or better, while the last figure is at most 1."""
    kept = (size, "seconds", "peak_memory_gb", "worker_memory_gb", "longest_step_ms")
    return {
        **{f"{name}_{key}": large[key] for key in kept},
        f"{name}_time_over_linear": large["seconds"] / draft["seconds"] * draft[size] / large[size],
    }


def _measure(order: dict[str, object], cache: Path) -> dict[str, float]:
    command = [sys.executable, "-m", "benchmarks.click", json.dumps(order)]
    peak = worker_peak = 0
    with psutil.Popen(
        command, stdout=subprocess.DEVNULL, env=os.environ | {"RLMUSCLE_CACHE": str(cache)}
    ) as host:
        while host.poll() is None:
            with suppress(psutil.NoSuchProcess):
                if worker := sum(child.memory_info().rss for child in host.children()):
                    peak, worker_peak = max(peak, host.memory_info().rss + worker), max(worker_peak, worker)
            time.sleep(0.1)
        if status := host.poll():
            raise subprocess.CalledProcessError(status, command)
    figures = json.loads(Path(str(order["folder"]), "figures.json").read_text(encoding="utf-8"))
    peak = max(peak, figures.pop("host_memory"))
    return {**figures, "peak_memory_gb": peak / 1e9, "worker_memory_gb": worker_peak / 1e9}
