"""Every user setting, declared once. The panel and the command line are built from these fields."""

from dataclasses import Field, dataclass, field, fields
from typing import Any

from rlmuscle.errors import InputError

QUALITY_TETS = {"draft": 40_000, "standard": 150_000, "high": 535_000}


@dataclass(frozen=True)
class Settings:
    """A field's metadata has a label, help, and `choices` (value: label), a `range` or a text's `metavar`.

    A field that defaults to None is estimated unless it is given, and is reported under its own name.
    Its `typical` value is where a field in the panel starts. One that names a `panel` is drawn there, not
    in the first. Files store a choice by its place, so new choices go last.
    """

    quality: str = field(
        default="standard",
        metadata={
            "label": "Quality",
            "help": "How finely the muscles are meshed",
            "choices": {name: name.title() for name in QUALITY_TETS},
        },
    )
    device: str = field(
        default="auto",
        metadata={
            "label": "Device",
            "help": "Where the flesh is solved",
            "choices": {"auto": "Auto", "cpu": "CPU", "cuda": "CUDA"},
            "panel": "simulation",
        },
    )
    emg_weight: float = field(
        default=0.5,
        metadata={
            "label": "EMG Prior Weight",
            "help": "From least effort (0) to most like measured muscle activity (1)",
            "range": (0.0, 1.0),
        },
    )
    support: str = field(
        default="auto",
        metadata={
            "label": "Support",
            "help": "What carries the body's weight",
            "choices": {
                "auto": "Auto",
                "ground": "Ground",
                "water": "Water",
                "hanging": "Hanging by the Hands",
            },
            "panel": "simulation",
        },
    )
    height: float | None = field(
        default=None,
        metadata={
            "label": "Height (m)",
            "help": "Real standing height in metres, whatever size the character has in the scene",
            "range": (0.3, 10.0),
            "typical": 1.75,
        },
    )
    mass: float | None = field(
        default=None,
        metadata={
            "label": "Mass (kg)",
            "help": "Body mass in kilograms. The same muscles work harder to move more",
            "range": (0.1, 50_000.0),
            "typical": 70.0,
        },
    )
    muscularity: float | None = field(
        default=None,
        metadata={
            "label": "Muscularity",
            "help": "Bulk and strength of the muscles, where 1 is a lean man's",
            "range": (0.2, 3.0),
            "typical": 1.0,
        },
    )
    body_fat: float | None = field(
        default=None,
        metadata={
            "label": "Body Fat (%)",
            "help": "Percentage of the mass that is fat. More fat leaves less muscle, and hides it",
            "range": (12.0, 60.0),
            "typical": 20.0,
        },
    )
    exaggeration: float = field(
        default=1.0,
        metadata={
            "label": "Exaggeration",
            "help": "How far working muscles show on the skin, where 1 is natural",
            "range": (0.0, 3.0),
            "panel": "look",
        },
    )
    tone: float = field(
        default=1.0,
        metadata={
            "label": "Tone",
            "help": "Tension of resting muscles, where 1 is natural. More keeps them defined",
            "range": (0.0, 5.0),
            "panel": "look",
        },
    )
    jiggle: float = field(
        default=1.0,
        metadata={
            "label": "Jiggle",
            "help": "How far fat and muscle lag and swing, where 1 is natural and 0 leaves none",
            "range": (0.0, 3.0),
            "panel": "look",
        },
    )
    stiffness: float = field(
        default=1.0,
        metadata={
            "label": "Stiffness",
            "help": "Firmness of the flesh, where 1 is natural. Stiffer flesh swings less, and faster",
            "range": (0.25, 4.0),
            "panel": "look",
        },
    )
    source: str = field(
        default="motion",
        metadata={
            "label": "Activations",
            "help": "Find the activations from the motion, or re-solve the bake's curves as you edited them",
            "choices": {"motion": "From Motion", "curves": "From Curves"},
            "panel": "muscles",
        },
    )
    region: str = field(
        default="",
        metadata={
            "label": "Region",
            "help": "Simulate only these regions, groups or muscles, between commas: arm.L, deltoid.L",
            "metavar": "NAMES",
            "panel": "muscles",
        },
    )
    influence_group: str = field(
        default="",
        metadata={
            "label": "Influence",
            "help": "Vertex group for how much of the simulation the skin takes, from none (0) to all (1)",
            "metavar": "GROUP",
            "panel": "paint",
        },
    )
    fat_group: str = field(
        default="",
        metadata={
            "label": "Fat",
            "help": "Vertex group for the fat's thickness: none at 0, natural at 0.5, and fourfold at 1",
            "metavar": "GROUP",
            "panel": "paint",
        },
    )
    sliding_group: str = field(
        default="",
        metadata={
            "label": "Sliding",
            "help": "Vertex group for where the skin sticks to the muscles (0) or slides over them (1)",
            "metavar": "GROUP",
            "panel": "paint",
        },
    )
    bake_to: str = field(
        default="compact",
        metadata={
            "label": "Bake To",
            "help": "How the result is stored",
            "choices": {
                "compact": "Compact",
                "keys": "Compact, Muscles as Keys",
                "frames": "One Key per Frame",
                "pc2": "PC2 Cache",
                "alembic": "Alembic Cache",
                "usd": "USD Cache",
            },
            "panel": "bake",
        },
    )
    cache_folder: str = field(
        default="//rlmuscle_cache",
        metadata={
            "label": "Cache Folder",
            "help": "Where PC2, Alembic and USD caches go. // is the folder of the .blend",
            "metavar": "FOLDER",
            "panel": "bake",
        },
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            check(setting, getattr(self, setting.name))


@dataclass(frozen=True)
class MuscleSettings:
    """Those of one muscle or group, declared as in `Settings`. `rlmuscle.direction.Edit` carries them."""

    gain: float = field(
        default=1.0,
        metadata={"label": "Gain", "help": "Multiplies the activation", "range": (0.0, 10.0), "keyed": True},
    )
    offset: float = field(
        default=0.0,
        metadata={"label": "Offset", "help": "Adds to the activation", "range": (-1.0, 1.0), "keyed": True},
    )
    override: float = field(
        default=0.0,
        metadata={
            "label": "Override",
            "help": "Blends from the simulated activation (0) to the level (1)",
            "range": (0.0, 1.0),
            "keyed": True,
        },
    )
    level: float = field(
        default=1.0,
        metadata={
            "label": "Level",
            "help": "The activation that an override sets",
            "range": (0.0, 1.0),
            "keyed": True,
        },
    )
    mute: bool = field(
        default=False, metadata={"label": "Mute", "help": "Leaves the muscle slack", "keyed": True}
    )
    size: float = field(
        default=1.0,
        metadata={"label": "Size", "help": "Multiplies the muscle's thickness", "range": (0.4, 2.0)},
    )


def check(setting: Field[Any], value: Any, of: str = "") -> None:
    """Refuse a value that a setting does not allow. `of` says whose setting it is."""
    about, what = setting.metadata, f"The setting {setting.name}{of and f' of {of!r}'}"
    if "choices" in about and value not in about["choices"]:
        raise InputError(f"{what} is {value!r}. Choose from: {', '.join(about['choices'])}.")
    if "range" in about and value is not None:
        low, high = about["range"]
        margin = 1e-6 * abs(low), 1e-6 * abs(high)  # hosts store single precision
        if not low - margin[0] <= value <= high + margin[1]:
            raise InputError(f"{what} is {value:g}. Give {low:g} to {high:g}.")


def in_panel(panel: str) -> tuple[str, ...]:
    return tuple(setting.name for setting in fields(Settings) if setting.metadata.get("panel") == panel)


ESTIMATED = tuple(setting.name for setting in fields(Settings) if setting.default is None)
LOOKS = {  # presets: `Settings(**LOOKS["heroic"])`
    name: dict(zip(in_panel("look"), factors, strict=True))
    for name, factors in {
        "natural": (1.0, 1.0, 1.0, 1.0),
        "subtle": (0.6, 1.0, 0.5, 1.5),
        "heroic": (1.8, 3.0, 0.7, 1.5),
        "soft": (0.7, 0.5, 1.6, 0.6),
        "cartoon": (2.5, 1.0, 2.2, 0.7),
    }.items()
}
