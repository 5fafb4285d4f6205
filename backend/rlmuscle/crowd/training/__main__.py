"""Train the walker on one core. Run `walk` again to resume, or with more rounds to go on."""

import argparse
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from rlmuscle.crowd.networks import Policy
from rlmuscle.crowd.training import rising, value, walking
from rlmuscle.errors import InputError


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m rlmuscle.crowd.training", description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    walk = parts.add_parser("walk", help="train the policy")
    walk.add_argument("motions", type=Path, help="a folder of BVH clips with an index.csv")
    walk.add_argument("--rounds", type=int, default=walking.ROUNDS, help="in all")
    walk.add_argument("--no-discriminator", action="store_true", help="leave its reward out")
    parts.add_parser("rise", help="tune the get-up clip")
    parts.add_parser("value", help="fit the walkability of paths to the folder's policy")
    for part in parts.choices.values():
        part.add_argument("out", type=Path, help="the folder for weights, checkpoint and learning curve")
        part.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    out, log = options.out, partial(print, flush=True)
    torch.set_num_threads(1)
    if options.part == "walk":
        if not (options.motions / "index.csv").is_file():
            parser.error(f"{options.motions} has no index.csv")
        try:
            walking.train(
                options.motions, out, options.rounds, options.seed, not options.no_discriminator, log
            )
        except InputError as error:
            parser.error(str(error))
    elif options.part == "rise":
        out.mkdir(parents=True, exist_ok=True)
        save_file({"keys": torch.from_numpy(rising.tune(options.seed, log))}, out / "rising.safetensors")
    else:
        if not (out / "policy.safetensors").is_file():
            parser.error(f"{out} has no policy.safetensors. Run `walk` first")
        policy = Policy()
        policy.load_state_dict(load_file(out / "policy.safetensors"))
        save_file(value.fit(policy, options.seed, log).state_dict(), out / "value.safetensors")


if __name__ == "__main__":
    main()
