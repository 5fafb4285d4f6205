"""Rebuilds the atlas, and prints how closely each muscle follows its source."""

import argparse
from pathlib import Path

import numpy as np

from rlmuscle.anatomy.atlas import ATLAS_FILE, save_atlas
from rlmuscle.body import Muscle
from tools.atlas.belly import first_volume, sample_belly
from tools.atlas.bones import fit_bones
from tools.atlas.build import assemble
from tools.atlas.catalogue import CATALOGUE
from tools.atlas.muscles import core_line, finish_muscles
from tools.atlas.sources import load_meshes, measure_skeleton
from tools.atlas.volume import fit_error, fit_volume


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.atlas", description=__doc__)
    parser.add_argument("data_dir", type=Path, help="the folder that holds anatomy/meshes")
    parser.add_argument("-o", "--output", type=Path, default=ATLAS_FILE, help="default: the engine's atlas")
    options = parser.parse_args()
    try:
        meshes = load_meshes(options.data_dir, "muscles", "trunk_supplement", "connective", "skin")
        hard = load_meshes(options.data_dir, "bones", "connective")
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing; DATA_DIR must hold anatomy/meshes")

    skeleton = measure_skeleton(hard)
    bones = fit_bones(hard, skeleton)
    muscles: list[Muscle] = []
    errors = []
    for region, entries in CATALOGUE.items():
        for entry in entries:
            belly = sample_belly(entry, meshes[entry.mesh])
            first = first_volume(entry, belly, core_line(region, entry, skeleton))
            control = fit_volume(first, belly, fan=bool(entry.guide))
            muscles += finish_muscles(region, entry, belly, control, meshes, skeleton, bones)
            errors.append(fit_error(control, belly))
            print(f"{entry.name:32} {errors[-1][0] * 1000:.2f} mm   volume {errors[-1][1]:.2f}", flush=True)
    save_atlas(assemble(muscles, bones, meshes["skin"], skeleton), options.output)

    distance, volume = np.array(errors).T
    print(f"{len(errors)} sources, {2 * len(muscles)} muscles, written to {options.output}")
    print(f"mean distance: median {np.median(distance) * 1000:.2f} mm, worst {distance.max() * 1000:.2f} mm")
    print(
        f"volume over the source's: median {np.median(volume):.2f}, {volume.min():.2f} to {volume.max():.2f}"
    )


if __name__ == "__main__":
    main()
