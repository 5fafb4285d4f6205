"""Every user setting, declared once. The panel and the command line are built from these fields."""

from dataclasses import dataclass, field

QUALITY_TETS = {"draft": 40_000, "standard": 150_000, "high": 535_000}


@dataclass(frozen=True)
class Settings:
    """A field's metadata has a label, help, and either `choices` (value: label) or a `range`."""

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
