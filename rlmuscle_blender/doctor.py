"""`rlmuscle doctor`: tries each part of the installation in a process of its own."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from .engine import default_python


class _Check(NamedTuple):
    name: str
    python: Path
    code: str  # its last printed line describes what it found
    remedy: str
    needed: bool = True


def examine() -> bool:
    """Print what works and how to mend the rest. True if a bake can run."""
    engine = default_python()
    checks = (
        _Check(
            "Blender",
            Path(sys.executable),
            "import bpy; print('bpy', bpy.app.version_string)",
            "Install rlmuscle[blender] on Python 3.11 or 3.13. For Linux libraries, see docs/install.md.",
        ),
        _Check(
            "Engine",
            engine,
            "import sys, rlmuscle.pipeline, torch; print(f'{sys.executable}, torch {torch.__version__}')",
            "Install rlmuscle with its dependencies, or name another environment in RLMUSCLE_PYTHON.",
        ),
        _Check(
            "CUDA",
            engine,
            "import cupy; print(cupy.cuda.runtime.getDeviceProperties(0)['name'].decode())",
            "The flesh is solved on the CPU. For an NVIDIA card, install rlmuscle[cuda] for the engine.",
            needed=False,
        ),
    )
    return all([_passes(check) or not check.needed for check in checks])


def _passes(check: _Check) -> bool:
    try:
        run = subprocess.run([check.python, "-c", check.code], capture_output=True, text=True, check=False)
        passed, said = run.returncode == 0, run.stderr if run.returncode else run.stdout
    except OSError as error:
        passed, said = False, str(error)
    verdict = "ok" if passed else "broken" if check.needed else "absent"
    print(f"{check.name:<8} {verdict:<7}", said.strip().rpartition("\n")[2])
    if not passed:
        print(f"{'':<17}{check.remedy}")
    return passed
