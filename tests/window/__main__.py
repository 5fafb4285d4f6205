"""Works through one shot in a real Blender window, on a virtual screen, and keeps the manual's pictures.

    python -m tests.window [--blender COMMAND] [--engine PYTHON] [--pictures docs/images]

It needs Linux, Xvfb and the zip of `make extension`. Without `--engine` it clicks Set Up Engine, which
downloads the engine into `--folder` on the first run.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from PIL import Image, ImageGrab

from tests.conftest import DATA

HERE = Path(__file__).parent
SCREEN = 1280, 980
VIEWPORT = 160, 26, 1056, 884  # the part of the screen that the manual shows
QUIET = "import bpy; bpy.context.preferences.view.show_splash = False; bpy.ops.wm.save_userpref()"


def run_window(blender, archive, folder, engine):
    """Install the zip in a new profile, run `shot.py`, and return what it found."""
    for name in ("profile", "shot", "cache"):
        shutil.rmtree(folder / name, ignore_errors=True)
        (folder / name).mkdir(parents=True)
    shot = folder / "shot"
    for source in (archive, HERE / "shot.py", HERE / "animator.py", HERE.parent / "directing" / "fox.py"):
        shutil.copy(source, shot)
    shutil.copy(DATA / "characters" / "anny_lean_male_mixamo.glb", shot / "athlete.glb")
    shutil.copy(DATA / "characters" / "fox_quadruped.glb", shot / "fox.glb")
    variables = os.environ | {
        "BLENDER_USER_RESOURCES": str(folder / "profile"),
        "XDG_DATA_HOME": str(folder / "data"),
        "RLMUSCLE_CACHE": str(folder / "cache"),
        "RLMUSCLE_PYTHON": engine,
    }

    def run(*arguments):
        subprocess.run([*blender, *map(str, arguments)], env=variables, check=True, timeout=3600)

    run("--command", "extension", "install-file", "-r", "user_default", "--enable", shot / archive.name)
    run("--background", "--python-expr", QUIET)
    xvfb = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "{}x{}x24".format(*SCREEN)]
    with subprocess.Popen(xvfb, stdout=subprocess.PIPE, text=True) as screen:
        try:
            variables["DISPLAY"] = ":" + screen.stdout.readline().strip()
            window = ["--enable-event-simulate", "--window-geometry", "0", "0", *map(str, SCREEN)]
            with subprocess.Popen(
                [*blender, *window, "--python-exit-code", "1", "--python", shot / "shot.py"], env=variables
            ) as process:
                take_pictures(process, variables["DISPLAY"], shot)
        finally:
            screen.terminate()
    return json.loads((shot / "found.json").read_text())


def take_pictures(process, display, folder):
    while process.poll() is None:
        for wanted in folder.glob("*.wanted"):
            ImageGrab.grab(xdisplay=display).save(wanted.with_suffix(".png"))
            wanted.unlink()
        time.sleep(0.1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--blender", type=shlex.split, default=os.environ.get("BLENDER", "blender"))
    parser.add_argument("--zip", type=Path, default=max(Path("dist").glob("rlmuscle-*.zip"), default=None))
    parser.add_argument("--engine", default="", metavar="PYTHON")
    parser.add_argument("--folder", type=Path, default=Path("out/window"))
    parser.add_argument("--pictures", type=Path, metavar="FOLDER", help="where to put them, as JPEG")
    options = parser.parse_args()
    found = run_window(options.blender, options.zip, options.folder.absolute(), options.engine)
    failure = found.pop("failure", None)
    print(json.dumps(found, indent=2))
    if failure:
        sys.exit(failure)
    for picture in (options.folder / "shot").glob("manual-*.png") if options.pictures else ():
        Image.open(picture).convert("RGB").crop(VIEWPORT).save(
            options.pictures / f"{picture.stem}.jpg", quality=80, optimize=True
        )


if __name__ == "__main__":
    main()
