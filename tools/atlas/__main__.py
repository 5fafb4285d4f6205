"""Rebuilds the engine's atlas: first its shapes, and then the guides that carry them in motion."""

import argparse
from pathlib import Path

from rlmuscle.anatomy import fit_anatomy, reference_figure
from rlmuscle.anatomy.atlas import ATLAS_FILE, Atlas, load_atlas, save_atlas
from tools.atlas.build import fitted
from tools.atlas.guides import with_guides
from tools.atlas.parting import parted
from tools.atlas.survey import load_figure

_BODIES = ("mpfb_male_rigify.blend", "anny_heavy_unreal.glb", "rocketbox_female_biped.fbx")


def _shapes(data_dir: Path) -> Atlas:
    return parted(fitted(data_dir))


def _guides(data_dir: Path) -> Atlas:
    figures = [reference_figure(), *(load_figure(data_dir / "characters" / file) for file in _BODIES)]
    return with_guides(load_atlas(), [fit_anatomy(figure) for figure in figures])


_STAGES = {"shapes": _shapes, "guides": _guides}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.atlas", description=__doc__)
    parser.add_argument("data_dir", type=Path, help="the folder that holds anatomy/meshes and characters")
    parser.add_argument("--only", choices=_STAGES, help="one stage; by default, both")
    options = parser.parse_args()
    for folder in ("anatomy/meshes", "characters"):
        if not (options.data_dir / folder).is_dir():
            parser.error(f"{options.data_dir} does not hold {folder}")
    for name in [options.only] if options.only else _STAGES:
        save_atlas(_STAGES[name](options.data_dir), ATLAS_FILE)
        load_atlas.cache_clear()
        print(f"wrote the {name} to {ATLAS_FILE}")


if __name__ == "__main__":
    main()
