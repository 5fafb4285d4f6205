"""Creates a virtual environment on a Python that bpy supports. Any Python from 3.7 on can run this.

    python tools/make_venv.py FOLDER VERSION...

It takes the first of the versions that is installed: on the PATH, in pyenv, or known to Windows' launcher.
If none is, it fetches the first into .tools: from conda-forge where there is a conda, and else with uv.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[1] / ".tools"
WINDOWS = os.name == "nt"


def _run(*command: object) -> None:
    subprocess.run([str(part) for part in command], check=True)


def _candidates(version: str) -> Iterator[list[str]]:
    yield from ([sys.executable], [f"python{version}"], ["py", f"-{version}"])
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for python in sorted(pyenv.glob(f"versions/{version}.*/bin/python"), reverse=True):
        yield [str(python)]
    yield [str(_conda_python(version))]


def _suits(command: list[str], version: str) -> bool:
    """Debian splits off `ensurepip`, without which a Python makes no usable environment."""
    if shutil.which(command[0]) is None:
        return False
    check = "import ensurepip, sys; print('%d.%d' % sys.version_info[:2])"
    answer = subprocess.run([*command, "-c", check], capture_output=True, text=True, check=False)
    return answer.stdout.strip() == version


def _conda_python(version: str) -> Path:
    return TOOLS / f"python{version}" / ("python.exe" if WINDOWS else "bin/python")


def _fetch(version: str) -> list[str]:
    print(f"Python {version} is not installed. Fetching it into {TOOLS}", flush=True)
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if conda:
        channel = ("--override-channels", "--channel", "conda-forge")
        _run(conda, "create", "--yes", "--prefix", TOOLS / f"python{version}", *channel, f"python={version}")
        return [str(_conda_python(version))]
    scripts = TOOLS / "uv" / ("Scripts" if WINDOWS else "bin")
    _run(sys.executable, "-m", "venv", scripts.parent)
    _run(scripts / "python", "-m", "pip", "install", "uv")
    os.environ["UV_PYTHON_INSTALL_DIR"] = str(TOOLS / "uv-python")
    return [str(scripts / "uv"), "run", "--no-project", "--managed-python", "--python", version, "python"]


def main(folder: str, *versions: str) -> None:
    installed = (command for v in versions for command in _candidates(v) if _suits(command, v))
    _run(*(next(installed, None) or _fetch(versions[0])), "-m", "venv", folder)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except subprocess.CalledProcessError:
        sys.exit(f"Could not set up Python {sys.argv[2]}. Install it, with its venv module, and try again.")
