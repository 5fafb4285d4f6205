"""The rig mapping as it is stored on an armature: what the search found, and what the user corrected."""

from collections.abc import Mapping

from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Object, PropertyGroup

from rlmuscle.rig import Rig, map_rig
from rlmuscle.skeleton import SEGMENTS

from .sampling import Sample, sample_character


def _mark_corrected(entry: PropertyGroup, context: Context) -> None:
    entry.corrected = True


class MappedSegment(PropertyGroup):
    """Its name is the segment's."""

    __annotations__ = {
        "bone": StringProperty(
            name="Bone",
            description="The bone whose head is this segment's joint",
            update=_mark_corrected,
            options=set(),
            override={"LIBRARY_OVERRIDABLE"},
        ),
        "corrected": BoolProperty(
            name="Corrected",
            description="Use this bone, whatever the search finds",
            options=set(),
            override={"LIBRARY_OVERRIDABLE"},
        ),
    }


def corrections(armature: Object) -> dict[str, str]:
    return {entry.name: entry.bone for entry in armature.rlmuscle.mapping if entry.corrected}


def set_corrections(armature: Object, mapping: Mapping[str, str]) -> None:
    """Replace the stored mapping by these corrections."""
    armature.rlmuscle.mapping.clear()
    show_mapping(armature, {})
    for segment, bone in mapping.items():
        armature.rlmuscle.mapping[segment].bone = bone


def show_mapping(armature: Object, found: Mapping[str, str]) -> None:
    """List every segment, with the bone that was found for it unless the user chose one."""
    entries = armature.rlmuscle.mapping
    for segment in SEGMENTS:
        if segment not in entries:
            entries.add().name = segment
        if not entries[segment].corrected:
            entries[segment].bone = found.get(segment, "")
            entries[segment].corrected = False


def sample_rig(armature: Object) -> tuple[Sample, Rig]:
    """The character at rest, mapped with its corrections."""
    sample = sample_character(armature, any_size=not armature.rlmuscle.auto_height)
    return sample, map_rig(sample.character, corrections(armature))


CLASSES = (MappedSegment,)
