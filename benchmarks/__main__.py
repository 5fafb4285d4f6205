"""python -m benchmarks NAME [--seed N] [--json OUT.json]"""

import argparse
import json
from importlib import import_module
from pathlib import Path

NAMES = ("control", "crowd", "fibres", "flesh", "gpu", "own", "pipeline", "solver", "walker")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description="Print one benchmark's figures."
    )
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", type=Path, metavar="OUT.json", help="also write the figures here")
    options = parser.parse_args()
    figures = json.dumps(import_module(f"benchmarks.{options.name}").run(options.seed), indent=2)
    print(figures)
    if options.json:
        options.json.write_text(figures + "\n", encoding="utf-8")


main()
