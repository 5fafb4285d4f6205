"""The subpanels in which an animator directs the muscles."""

from dataclasses import fields
from functools import cache
from typing import cast

from bpy.types import Context, Object, Panel, PropertyGroup, UILayout, UIList

from rlmuscle.groups import GROUPS, split_side
from rlmuscle.settings import MuscleSettings, in_panel

from . import direct_operators as buttons
from .baking import has_bake
from .directing import NEUTRAL
from .muscle_list import REGIONS, Pool, edited_rows, reach
from .operators import active_armature
from .own_muscles import own_muscles
from .panel import Subpanel

ROW_ICONS = ("ARMATURE_DATA", "GROUP", "DOT")  # by depth


def title(name: str) -> str:
    base, side = split_side(name)
    return f"{base[:1].upper()}{base[1:].replace('_', ' ')} {side}".strip()


@cache
def _known_as(name: str, region: str) -> str:
    """What a search looks in: a muscle is also found by its groups and its region."""
    groups = (group for group, starts in GROUPS.items() if name.startswith(starts))
    return " ".join((name, *groups, region)).lower()


def listed_rows(armature: Object) -> list[int]:
    """The places of the rows that the list shows, in its order. No edited row hides behind Mirror."""
    stored, pool, edited = armature.rlmuscle, Pool.listed(armature), edited_rows(armature)
    names = stored.muscles.keys()
    sided = {base for base, side in map(split_side, names) if side}
    words, order = stored.muscle_search.lower().replace("_", " ").split(), {}
    for index, name in enumerate(names):
        found, (base, side) = reach(name, pool), split_side(name)
        region = found.region if found else ""
        usual = found and (base not in names or not side if stored.mirror else side or base not in sided)
        wanted = (
            index in edited if stored.muscle_filter == "EDITED" else stored.muscle_filter in ("ALL", region)
        )
        if wanted and (usual or index in edited) and all(w in _known_as(base, region) for w in words):
            order[index] = (("", *REGIONS).index(region), found.depth if found else 0, name.lower())
    return sorted(order, key=order.__getitem__)


class MuscleList(UIList):
    bl_idname = "RLMUSCLE_UL_muscles"

    def filter_items(self, context: Context, data: PropertyGroup, name: str) -> tuple[list[int], list[int]]:
        shown = dict.fromkeys(listed_rows(data.id_data))
        places = {index: place for place, index in enumerate(shown | dict.fromkeys(range(len(data.muscles))))}
        rows = range(len(places))
        return [self.bitflag_filter_item * (index in shown) for index in rows], [
            places[index] for index in rows
        ]

    def draw_filter(self, context: Context, layout: UILayout) -> None:
        """The search stands above the list."""

    def draw_item(
        self,
        context: Context,
        layout: UILayout,
        data: PropertyGroup,
        row: PropertyGroup,
        icon: int,
        owner: PropertyGroup,
        active: str,
        index: int,
    ) -> None:
        found = reach(row.name, Pool.listed(data.id_data))
        line = layout.row(align=True)
        line.label(text=title(row.name), icon=ROW_ICONS[found.depth] if found else "ERROR", translate=False)
        if index in edited_rows(data.id_data):
            line.label(icon="GREASEPENCIL")
        line.prop(row, "mute", text="", icon="MUTE_IPO_OFF" if row.mute else "MUTE_IPO_ON", emboss=False)


def _split(layout: UILayout) -> UILayout:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    return column


class LookPanel(Subpanel, Panel):
    bl_idname = "RLMUSCLE_PT_look"
    bl_order = 1
    bl_label = "Look"

    def draw(self, context: Context) -> None:
        stored = cast(Object, active_armature(context)).rlmuscle
        self.layout.prop(stored, "look")
        column = self.layout.column(align=True)
        for name in in_panel("look"):
            column.prop(stored, name)


class MusclesPanel(Subpanel, Panel):
    bl_idname = "RLMUSCLE_PT_muscles"
    bl_order = 2
    bl_label = "Muscles"

    def draw(self, context: Context) -> None:
        layout, armature = self.layout, cast(Object, active_armature(context))
        stored = armature.rlmuscle
        layout.prop(stored, "region", placeholder="Whole body")
        layout.row().prop(stored, "source", expand=True)
        if not stored.muscles:
            layout.operator(buttons.ListMuscles.bl_idname, icon="OUTLINER")
            return
        column = layout.column(align=True)
        column.prop(stored, "muscle_search", text="", icon="VIEWZOOM")
        line = column.row(align=True)
        line.prop(stored, "muscle_filter", text="")
        line.prop(stored, "mirror", text="", icon="MOD_MIRROR")
        line.operator(buttons.AddGroup.bl_idname, text="", icon="ADD")
        line.operator(buttons.ListMuscles.bl_idname, text="", icon="FILE_REFRESH")
        layout.template_list(MuscleList.bl_idname, "", stored, "muscles", stored, "active_muscle", rows=5)
        if stored.active_muscle < len(stored.muscles):
            _draw_row(layout, armature, stored.muscles[stored.active_muscle])


def _draw_row(layout: UILayout, armature: Object, row: PropertyGroup) -> None:
    if found := reach(row.name, Pool.listed(armature)):
        layout.label(text=f"{title(row.name)} ({len(found.muscles)})", translate=False)
    else:
        layout.label(text="No muscle has this name now", icon="ERROR")
        layout.prop(row, "name", text="")
    column = layout.column(align=True)
    column.use_property_split = True
    for setting in fields(MuscleSettings):
        line = column.row(align=True)
        line.active = armature.rlmuscle.source == "motion" or not setting.metadata.get("keyed")
        line.prop(row, setting.name)
    line = layout.row(align=True)
    line.operator(buttons.ResetMuscle.bl_idname, icon="LOOP_BACK")
    line = line.row(align=True)
    line.enabled = has_bake(armature)
    line.operator(buttons.EditCurves.bl_idname, icon="GRAPH")


class PaintPanel(Subpanel, Panel):
    bl_idname = "RLMUSCLE_PT_paint"
    bl_order = 3
    bl_label = "Paint"

    def draw(self, context: Context) -> None:
        armature = cast(Object, active_armature(context))
        skin, column = buttons.painted_skin(armature), _split(self.layout)
        for name in NEUTRAL if skin else ():
            line = column.row(align=True)
            line.prop_search(armature.rlmuscle, f"{name}_group", skin, "vertex_groups")
            line.operator(buttons.PaintMap.bl_idname, text="", icon="BRUSH_DATA").map = name


class OwnMusclesPanel(Subpanel, Panel):
    bl_idname = "RLMUSCLE_PT_own"
    bl_order = 4
    bl_label = "Own Muscles"

    def draw(self, context: Context) -> None:
        layout, armature = self.layout, cast(Object, active_armature(context))
        column = layout.column(align=True)
        column.operator(buttons.AddMuscle.bl_idname, icon="ADD")
        column.operator(buttons.UseMeshes.bl_idname, icon="MESH_CAPSULE")
        if not (muscles := own_muscles(armature)):
            return
        layout.prop(armature.rlmuscle, "show_shapes")
        column, bones = layout.column(align=True), armature.data.bones
        for muscle in muscles:
            stored, active = muscle.rlmuscle, muscle == context.view_layer.objects.active
            line = column.row(align=True)
            line.alert = stored.origin not in bones or stored.insertion not in bones
            select = line.operator(
                buttons.SelectMuscle.bl_idname, text=muscle.name, depress=active, translate=False
            )
            select.muscle = muscle.name
            line.operator(buttons.MirrorMuscle.bl_idname, text="", icon="MOD_MIRROR").muscle = muscle.name
            line.operator(buttons.RemoveMuscle.bl_idname, text="", icon="X").muscle = muscle.name
            if active:
                box = _split(column.box())
                box.prop_search(stored, "origin", armature.data, "bones")
                box.prop_search(stored, "insertion", armature.data, "bones")


CLASSES = (MuscleList, LookPanel, MusclesPanel, PaintPanel, OwnMusclesPanel)
