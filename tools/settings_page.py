"""Writes the reference page of the settings from their declaration: `python -m tools.settings_page`."""

from dataclasses import Field, fields
from pathlib import Path
from typing import Any

from rlmuscle.settings import LOOKS, MuscleSettings, Settings, in_panel

PAGE = Path(__file__).resolve().parents[1] / "docs" / "settings.md"


def _table(*rows: tuple[str, ...]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], ("---",) * len(rows[0]), *rows[1:]))


def _row(setting: Field[Any]) -> tuple[str, ...]:
    about, default = setting.metadata, setting.default
    if "choices" in about:
        values = ", ".join(f"`{choice}`" for choice in about["choices"])
    elif "range" in about:
        values = "{:g} to {:g}".format(*about["range"])
    else:
        values = "on or off" if isinstance(default, bool) else "text"
    words = {None: "`auto`", "": "none", False: "off"}
    shown = f"{default:g}" if isinstance(default, float) else words.get(default, f"`{default}`")
    return about["label"], f"`{setting.name}`", values, shown, about["help"]


def page() -> str:
    head, factors = ("Control", "Name", "Values", "Default", "Meaning"), in_panel("look")
    looks = ((f"`{name}`", *(f"{look[factor]:g}" for factor in factors)) for name, look in LOOKS.items())
    return f"""# Settings

`python -m tools.settings_page` writes this page from `rlmuscle/settings.py`.

## Of a character

One name serves everywhere: `Object.rlmuscle.emg_weight` on the armature, `--emg-weight` on the command line,
and `Settings(emg_weight=...)` in the engine.

{_table(head, *map(_row, fields(Settings)))}

## Presets

`Object.rlmuscle.look = "heroic"`, `--look heroic` or `Settings(**LOOKS["heroic"])`.

{_table(("Preset", *(factor.title() for factor in factors)), *looks)}

## Of a muscle or group

`Object.rlmuscle.muscles["biceps"].gain`, `--gain biceps=2` or `Edit("biceps", gain=...)`; see
[directing.md](directing.md). All but the size can be keyed.

{_table(head, *map(_row, fields(MuscleSettings)))}

## In files

Settings are stored on the armature, with their format's version in `Object.rlmuscle.format`. Those of an
earlier version open as they are. Those of a later one are refused, and left alone.
"""


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
