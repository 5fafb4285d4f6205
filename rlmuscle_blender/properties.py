"""`Object.rlmuscle`: a character's settings, generated from the engine's `Settings`."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from math import isclose
from typing import Any

from bpy.props import BoolProperty, CollectionProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Object, PropertyGroup

from rlmuscle.settings import ESTIMATED, LOOKS, Settings
from rlmuscle.wire import PLOT_AXES

from . import LAST_FRAME, baking, own_muscles, view
from .declared import LISTED, STATIC, automatic, check_stamp, declared
from .muscle_list import REGIONS, MuscleRow
from .rig_mapping import MappedSegment
from .sampling import whole_range
from .surroundings import StoredLoad, StoredSupport


def _frame(name: str, description: str, default: int) -> object:
    return IntProperty(
        name=name, description=description, default=default, min=-LAST_FRAME, max=LAST_FRAME, **STATIC
    )


def _look(stored: PropertyGroup) -> int:
    """The place of the preset that the settings match; past the last if none."""
    matches = (
        all(isclose(getattr(stored, name), value, rel_tol=1e-4) for name, value in look.items())
        for look in LOOKS.values()
    )
    return [*matches, True].index(True)


def _set_look(stored: PropertyGroup, place: int) -> None:
    for name, value in [*LOOKS.values(), {}][place].items():
        setattr(stored, name, value)


def _suggest_regions(stored: PropertyGroup, context: Context, text: str) -> Iterator[str]:
    """Whatever is typed up to the last comma, and then each name that could follow."""
    typed, comma, _ = text.rpartition(",")
    names = stored.muscles.keys() or [region + side for region in REGIONS for side in ("", ".L", ".R")]
    return (f"{typed}{comma}{comma and ' '}{name}" for name in names)


_EXTRAS = {"region": {"search": _suggest_regions, "search_options": {"SUGGESTION"}}}

# These change what is shown, and never what is simulated.
COSMETIC = {
    "format": IntProperty(name="Format", description="The version of these settings", default=1, **STATIC),
    "plot_muscles": StringProperty(
        name="Muscles",
        description="Names or parts of names, between commas",
        default="gluteus_max, rectus_fem, vastus_lat, semitendinosus, soleus, tibialis_ant",
        **STATIC,
    ),
    "plot_over": EnumProperty(
        name="Over",
        description="Plot every frame, or the mean stride against measured EMG",
        items=[(axis, label, "") for axis, label in PLOT_AXES.items()],
        **STATIC,
    ),
    "view": EnumProperty(
        name="View",
        description="What the viewport and renders show",
        items=[(name, *about) for name, about in view.VIEWS.items()],
        get=lambda self: list(view.VIEWS).index(view.current_view(self.id_data)),
        set=lambda self, place: view.show_view(self.id_data, list(view.VIEWS)[place]),
        options=set(),
    ),
    "compare": EnumProperty(
        name="Compare",
        description="Switch the bake off and on, in the viewport and in renders",
        items=[("BEFORE", "Before", "The rig's own skinning"), ("AFTER", "After", "The simulated flesh")],
        get=lambda self: int(baking.bake_shown(self.id_data)),
        set=lambda self, place: baking.show_bake(self.id_data, bool(place)),
        options=set(),
    ),
    "look": EnumProperty(
        name="Preset",
        description="Sets exaggeration, tone, jiggle and stiffness",
        items=[
            *(
                (
                    name,
                    name.title(),
                    ", ".join(f"{factor} {value:g}" for factor, value in look.items()).capitalize(),
                )
                for name, look in LOOKS.items()
            ),
            ("custom", "Custom", "Your own values"),
        ],
        get=_look,
        set=_set_look,
        options=set(),
    ),
    "show_shapes": BoolProperty(
        name="Show Shapes",
        description="Show the meshes of the own muscles, to move or edit them",
        get=lambda self: own_muscles.shows_shapes(self.id_data),
        set=lambda self, shown: own_muscles.show_shapes(self.id_data, shown),
        options=set(),
    ),
    "active_muscle": IntProperty(
        name="Muscle", description="The row whose settings are shown", min=0, **STATIC
    ),
    "muscle_search": StringProperty(
        name="Search",
        description="List only names that contain this",
        **STATIC | {"options": {"TEXTEDIT_UPDATE"}},
    ),
    "muscle_filter": EnumProperty(
        name="Show",
        description="Which muscles to list",
        items=[
            ("ALL", "All Regions", ""),
            ("EDITED", "Edited", "Rows with changed settings or with keys"),
            *((region, region.title(), "") for region in REGIONS),
        ],
        **STATIC,
    ),
    "mirror": BoolProperty(
        name="Mirror",
        description="Edit and key both sides at once. Switch it off to list left and right apart",
        default=True,
        **STATIC,
    ),
}


class CharacterSettings(PropertyGroup):
    __annotations__ = {
        **{setting.name: declared(setting, **_EXTRAS.get(setting.name, {})) for setting in fields(Settings)},
        **{
            automatic(name): BoolProperty(
                name="Auto", description="Estimate this from the character", default=True, **STATIC
            )
            for name in ESTIMATED
        },
        "mapping": CollectionProperty(type=MappedSegment, **LISTED),
        "loads": CollectionProperty(type=StoredLoad, **LISTED),
        "supports": CollectionProperty(type=StoredSupport, **LISTED),
        "muscles": CollectionProperty(type=MuscleRow, **LISTED),
        "use_frame_range": BoolProperty(
            name="Frame Range",
            description="Simulate these frames, not the whole of the armature's animation",
            **STATIC,
        ),
        "frame_start": _frame("Start", "First frame to simulate", 1),
        "frame_end": _frame("End", "Last frame to simulate", 250),
        **own_muscles.PROPERTIES,
        **COSMETIC,
    }


def engine_settings(armature: Object) -> Settings:
    check_stamp(armature)
    names = {setting.name for setting in fields(Settings)} - set(_left_automatic(armature))
    return Settings(**{name: getattr(armature.rlmuscle, name) for name in names})


def show_estimates(armature: Object, report: Mapping[str, Any]) -> None:
    """Put what the engine estimated into the automatic fields, for the user to read and to start from."""
    for name in _left_automatic(armature):
        setattr(armature.rlmuscle, name, report[name])
        setattr(armature.rlmuscle, automatic(name), True)


def _left_automatic(armature: Object) -> list[str]:
    return [name for name in ESTIMATED if getattr(armature.rlmuscle, automatic(name))]


def chosen_frames(armature: Object) -> range:
    stored = armature.rlmuscle
    return (
        range(stored.frame_start, stored.frame_end + 1) if stored.use_frame_range else whole_range(armature)
    )


CLASSES = (
    MuscleRow,
    CharacterSettings,
)
