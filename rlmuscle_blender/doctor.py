"""Tries each part of the installation in a process of its own, for `rlmuscle doctor` and the preferences."""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from rlmuscle import records

from .engine import default_python
from .nvidia import cuda_extra
from .programs import last_line, run_python
from .steps import Status, Steps, finish

_ENGINE = f"""
import sys, rlmuscle.records
if rlmuscle.records.VERSION != {records.VERSION}:
    sys.exit("The engine is of another version")
import rlmuscle.pipeline, torch
print(f"{{sys.executable}}, torch {{torch.__version__}}")
"""
_CUDA = "import cupy; print(cupy.cuda.runtime.getDeviceProperties(0)['name'].decode())"
_BLENDER = "import bpy; print('bpy', bpy.app.version_string)"

_SET_UP = "In Blender, set up the engine again. For an environment of your own, "
_ENGINE_REMEDIES = {  # by what the failure says
    "Cannot run": "Correct Engine Python in the preferences, or RLMUSCLE_PYTHON.",
    "DLL": "Install Microsoft's Visual C++ Redistributable for x64, and try again.",
    "another version": _SET_UP + "install the wheel that came with this add-on.",
    "": _SET_UP + "install rlmuscle with its dependencies, on Python 3.11 to 3.13.",
}


class Finding(NamedTuple):
    name: str
    verdict: str  # "ok"; "broken" stops a bake, and "absent" does not
    detail: str
    remedy: str = ""


def check_engine(python: Path, fraction: float = 0.0) -> Steps[Finding]:
    passed, said = yield from _try(python, _ENGINE, Status("Checking the engine", fraction))
    if passed:
        return Finding("Engine", "ok", said)
    return Finding("Engine", "broken", said, next(v for k, v in _ENGINE_REMEDIES.items() if k in said))


def check_cuda(python: Path, fraction: float = 0.0) -> Steps[Finding]:
    passed, said = yield from _try(python, _CUDA, Status("Checking CUDA", fraction))
    if passed:
        return Finding("CUDA", "ok", said)
    if cuda_extra() is None:
        said, remedy = "No NVIDIA card with a driver for CUDA 12", "If you have one, update its driver."
    elif "No module named" in said:
        remedy = f"{_SET_UP}install rlmuscle[{cuda_extra()}]."
    else:
        remedy = "Update the NVIDIA driver, and set up the engine again."
    return Finding("CUDA", "absent", said, f"{remedy} Until then the flesh is solved on the CPU.")


def check_all(python: Path) -> Steps[list[Finding]]:
    return [(yield from check_engine(python)), (yield from check_cuda(python, 0.8))]


def examine() -> bool:
    """Print what works and how to mend the rest. True if a bake can run."""
    findings = [finish(_check_blender()), *finish(check_all(default_python()))]
    for finding in findings:
        print(f"{finding.name:<8} {finding.verdict:<7}", finding.detail)
        if finding.remedy:
            print(f"{'':<17}{finding.remedy}")
    return all(finding.verdict != "broken" for finding in findings)


def _check_blender() -> Steps[Finding]:
    passed, said = yield from _try(Path(sys.executable), _BLENDER, Status("Checking Blender", 0.0))
    if passed:
        return Finding("Blender", "ok", said)
    if "shared object" in said:
        return Finding("Blender", "broken", said, "Install the Linux libraries that docs/install.md lists.")
    return Finding("Blender", "broken", said, "Install rlmuscle[blender] on Python 3.11 or 3.13.")


def _try(python: Path, code: str, status: Status) -> Steps[tuple[bool, str]]:
    """Whether the code ran, and the last line that it printed."""
    with tempfile.TemporaryDirectory(prefix="rlmuscle-") as folder:
        program, log = python.expanduser().absolute(), Path(folder, "log.txt")
        passed, said = yield from run_python(program, ["-c", code], log, lambda lines: status)
    return passed, last_line(said) or "It stopped without a message"
