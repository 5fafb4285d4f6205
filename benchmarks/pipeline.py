"""The whole way: 250 frames at standard quality, from the command to the saved file.

The character is the demo figure, with its routine on repeat. A short bake first compiles the kernels.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

FRAMES = 250
_BUILD_CHARACTER = """
import sys, bpy
from rlmuscle_blender.curves import action_curves
from rlmuscle_blender.demo_figure import build_figure
for curve in action_curves(build_figure("routine").animation_data.action):
    curve.modifiers.new("CYCLES")
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1])
"""


def run(seed: int) -> dict[str, float]:
    """Seconds and peak memory of the command and its worker together. The seed picks the first frame."""
    with tempfile.TemporaryDirectory() as folder:
        character, output, report = (Path(folder, name) for name in ("in.blend", "out.blend", "report.json"))
        subprocess.run([sys.executable, "-c", _BUILD_CHARACTER, character], check=True, capture_output=True)
        bake = [sys.executable, "-m", "rlmuscle_blender", "bake", str(character), "--device", "cpu"]
        bake += ["-o", str(output), "--report", str(report)]
        first = 1 + seed % FRAMES
        _measure([*bake, "--quality", "draft", "--frames", f"{first}:{first + 1}"])
        figures = _measure([*bake, "--quality", "standard", "--frames", f"{first}:{first + FRAMES - 1}"])
        reported = json.loads(report.read_text(encoding="utf-8"))
        return {
            **figures,
            "file_mb": output.stat().st_size / 1e6,
            **{name: reported[name] for name in ("frames", "tets")},
            **{f"{stage}_seconds": seconds for stage, seconds in reported["seconds"].items()},
        }


def _measure(command: list[str]) -> dict[str, float]:
    started, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as host:
        while host.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(p.memory_info().rss for p in (host, *host.children(recursive=True))))
            time.sleep(0.05)
        if status := host.poll():
            raise subprocess.CalledProcessError(status, command)
    return {"seconds": time.perf_counter() - started, "peak_memory_gb": peak / 1e9}
