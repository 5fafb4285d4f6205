"""Train the crowd planner on one core. Run the same command again to resume."""

import argparse
from functools import partial
from pathlib import Path

import torch

from rlmuscle.crowd.planner.training.examples import UCY
from rlmuscle.crowd.planner.training.runner import TrainingConfig, train
from rlmuscle.errors import InputError


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m rlmuscle.crowd.planner.training", description=__doc__)
    parser.add_argument("ucy", type=Path, help="the folder of UCY's recordings, as CSV of t, id, x, y")
    parser.add_argument("out", type=Path, help="the folder for weights, checkpoint and learning curve")
    parser.add_argument("--updates", type=int, default=TrainingConfig.updates)
    parser.add_argument("--seed", type=int, default=TrainingConfig.seed)
    arguments = parser.parse_args()
    if missing := [name for name in UCY if not (arguments.ucy / f"{name}.csv").is_file()]:
        parser.error(f"{arguments.ucy} has no {missing[0]}.csv")
    torch.set_num_threads(1)
    config = TrainingConfig(seed=arguments.seed, updates=arguments.updates)
    try:
        train(arguments.ucy, arguments.out, config, partial(print, flush=True))
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
