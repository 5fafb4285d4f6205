"""A rig mapping as a JSON file: `{"format": 1, "bones": {"pelvis": "Hips", ...}}`."""

import json
from collections.abc import Mapping
from pathlib import Path

from rlmuscle.errors import InputError
from rlmuscle.skeleton import SEGMENTS

FORMAT = 1
MAX_BYTES = 100_000


def write_preset(path: Path, mapping: Mapping[str, str]) -> None:
    text = json.dumps({"format": FORMAT, "bones": dict(mapping)}, indent=2, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8")


def read_preset(path: Path) -> dict[str, str]:
    """The bone of each segment that the file names, as `map_rig` takes it."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    foreign = InputError(f"{path} is not a rig mapping preset. Save one from the Rig Mapping panel.")
    if path.stat().st_size > MAX_BYTES:
        raise foreign
    try:
        preset = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise foreign from error
    if not isinstance(preset, dict) or not isinstance(preset.get("format"), int):
        raise foreign
    if preset["format"] > FORMAT:
        raise InputError(f"{path} was saved by a newer RLMuscle. Update the add-on.")
    bones = preset.get("bones")
    if not isinstance(bones, dict) or not all(isinstance(name, str) for name in bones.values()):
        raise foreign
    for segment in bones:
        if segment not in SEGMENTS:
            raise InputError(f"{path} names the segment {segment!r}. Use one of: {', '.join(SEGMENTS)}.")
    return bones
