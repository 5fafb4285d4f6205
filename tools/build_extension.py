"""Builds the extension zip: the add-on beside its manifest, with the engine's wheel and pip's.

python tools/build_extension.py [FOLDER]     (default: dist)
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import bpy

ROOT = Path(__file__).resolve().parents[1]
BLENDER_TOOL = Path(bpy.utils.system_resource("SCRIPTS")) / "addons_core/bl_pkg/cli/blender_ext.py"
SOURCES = ("backend", "policies", "rlmuscle_blender", "LICENSES")
PIP = "pip==26.3.1"  # sets up the engine: some Blenders have no pip, and others one that tells no progress


def _python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True)


def _build_wheel(scratch: Path, folder: Path) -> None:
    """From a copy of the sources, so that leftovers of earlier builds cannot get in."""
    for name in SOURCES:
        shutil.copytree(ROOT / name, scratch / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "LICENSE"):
        shutil.copy(ROOT / name, scratch)
    _python("-m", "build", "--quiet", "--wheel", "--no-isolation", "--outdir", folder, scratch)


def build_extension(folder: Path) -> None:
    """Write the validated zip, and the wheel that it carries, into `folder`."""
    with tempfile.TemporaryDirectory() as scratch:
        sources, extension, built = (Path(scratch, name) for name in ("sources", "extension", "built"))
        _build_wheel(sources, built)
        shutil.copytree(sources / "rlmuscle_blender", extension)
        shutil.copytree(built, extension / "wheels")
        _python("-m", "pip", "download", "--quiet", "--no-deps", "--dest", extension / "wheels", PIP)
        shutil.copytree(ROOT / "LICENSES", extension / "LICENSES")
        for name in ("blender_manifest.toml", "LICENSE"):
            shutil.copy(ROOT / name, extension)
        _python(BLENDER_TOOL, "build", "--source-dir", extension, "--output-dir", built)
        _python(BLENDER_TOOL, "validate", *built.glob("*.zip"))
        shutil.copytree(built, folder, dirs_exist_ok=True)
        for path in sorted(built.iterdir()):
            print("Wrote", folder / path.name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("dist"))
    build_extension(parser.parse_args().folder)
