"""Rebuilds the atlas in three stages: fit the sources, part the muscles, and find their guides."""

import argparse
from pathlib import Path

from rlmuscle.anatomy.atlas import ATLAS_FILE, load_atlas, save_atlas
from tools.atlas.build import fitted
from tools.atlas.parting import parted

_STAGES = ("fit", "part")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.atlas", description=__doc__)
    parser.add_argument(
        "input", type=Path, help="the folder that holds anatomy/meshes, or an earlier stage's file"
    )
    parser.add_argument("-o", "--output", type=Path, default=ATLAS_FILE, help="default: the engine's atlas")
    parser.add_argument("--stages", nargs="+", choices=_STAGES, default=_STAGES, help="default: all")
    options = parser.parse_args()
    try:
        atlas = fitted(options.input) if "fit" in options.stages else load_atlas(options.input)
    except OSError as error:
        parser.error(
            f"cannot read {error.filename}; give the data folder to fit, or an atlas for later stages"
        )
    if "part" in options.stages:
        atlas = parted(atlas)
    save_atlas(atlas, options.output)
    print(f"{len(atlas.muscles)} muscles written to {options.output}")


if __name__ == "__main__":
    main()
