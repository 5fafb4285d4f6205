"""Train the control policy on one core. Run the same command again to resume."""

import argparse
from functools import partial
from pathlib import Path

import torch

from rlmuscle.control.training.runner import TrainingConfig, train
from rlmuscle.errors import InputError


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m rlmuscle.control.training", description=__doc__)
    parser.add_argument("motions", type=Path, help="a folder of BVH clips with an index.csv")
    parser.add_argument("out", type=Path, help="the folder for weights, checkpoint and learning curve")
    parser.add_argument("--iterations", type=int, default=TrainingConfig.iterations)
    parser.add_argument("--seed", type=int, default=TrainingConfig.seed)
    arguments = parser.parse_args()
    if not (arguments.motions / "index.csv").is_file():
        parser.error(f"{arguments.motions} has no index.csv")
    torch.set_num_threads(1)
    config = TrainingConfig(seed=arguments.seed, iterations=arguments.iterations)
    try:
        train(arguments.motions, arguments.out, config, partial(print, flush=True))
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
