"""Every user setting, declared once. The panel and the command line are built from these fields."""

from dataclasses import dataclass, field, fields

QUALITY_TETS = {"draft": 40_000, "standard": 150_000, "high": 535_000}


@dataclass(frozen=True)
class Settings:
    """A field's metadata has a label, help, and either `choices` (value: label) or a `range`.

    A field that defaults to None is estimated unless it is given, and is reported under its own name.
    Its `typical` value is where a field in the panel starts.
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


ESTIMATED = tuple(setting.name for setting in fields(Settings) if setting.default is None)
