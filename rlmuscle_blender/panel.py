"""The RLMuscle tab of the 3D viewport's sidebar."""

from dataclasses import fields
from typing import cast

from bpy.types import Context, Object, Panel, UILayout

from rlmuscle.settings import ESTIMATED, Settings

from .baking import has_bake
from .list_operators import AddLoad, AddSupport, RemoveLoad, RemoveSupport
from .mapping_operators import FindBones, LoadMapping, ResetMapping, SaveMapping
from .operators import ClearBake, SimulateMuscles, active_armature
from .plotting import PlotMuscles
from .properties import automatic
from .sampling import whole_range


class MusclePanel(Panel):
    bl_idname = "RLMUSCLE_PT_main"
    bl_label = "RLMuscle"
    bl_category = "RLMuscle"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"

    def draw(self, context: Context) -> None:
        layout, armature = self.layout, active_armature(context)
        if simulation := SimulateMuscles.running:
            layout.progress(factor=simulation.worker.fraction, text=simulation.worker.stage)
            layout.label(text="Press Esc to cancel")
        elif armature is None:
            layout.label(text="Select a rigged character", icon="INFO")
        else:
            layout.label(text=armature.name, icon="ARMATURE_DATA", translate=False)
            button = layout.row()
            button.scale_y = 1.6
            button.operator(SimulateMuscles.bl_idname, icon="PLAY")
            _draw_settings(layout, armature)
            if has_bake(armature):
                layout.separator()
                layout.prop(armature.rlmuscle, "view", expand=True)
                layout.operator(ClearBake.bl_idname, icon="TRASH")


def _draw_settings(layout: UILayout, armature: Object) -> None:
    stored = armature.rlmuscle
    layout.prop(stored, "use_frame_range")
    row = layout.row(align=True)
    if stored.use_frame_range:
        row.prop(stored, "frame_start")
        row.prop(stored, "frame_end")
    else:
        frames = whole_range(armature)
        row.label(text=f"Whole animation: {frames.start} to {frames.stop - 1}")
    for setting in fields(Settings):
        if setting.name not in ESTIMATED:
            layout.prop(stored, setting.name)


class _Subpanel:
    bl_parent_id = MusclePanel.bl_idname
    bl_space_type = MusclePanel.bl_space_type
    bl_region_type = MusclePanel.bl_region_type
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return active_armature(context) is not None and not SimulateMuscles.running


class BodyPanel(_Subpanel, Panel):
    bl_idname = "RLMUSCLE_PT_body"
    bl_label = "Body"

    def draw(self, context: Context) -> None:
        stored = cast(Object, active_armature(context)).rlmuscle
        for name in ESTIMATED:
            row = self.layout.split(factor=0.72)
            value, estimated = row.row(), getattr(stored, automatic(name))
            value.active = not estimated
            if estimated and not stored.is_property_set(name):
                value.label(text=stored.bl_rna.properties[name].name)
            else:
                value.prop(stored, name)
            row.prop(stored, automatic(name), toggle=True)


class LoadsPanel(_Subpanel, Panel):
    bl_idname = "RLMUSCLE_PT_loads"
    bl_label = "Loads"

    def draw(self, context: Context) -> None:
        armature = cast(Object, active_armature(context))
        for index, load in enumerate(armature.rlmuscle.loads):
            column = self.layout.box().column()
            row = column.row(align=True)
            row.prop(load, "mass")
            row.operator(RemoveLoad.bl_idname, text="", icon="X").index = index
            column.prop_search(load, "bone", armature.data, "bones")
            column.prop(load, "prop")
        self.layout.operator(AddLoad.bl_idname, icon="ADD")


class ContactsPanel(_Subpanel, Panel):
    bl_idname = "RLMUSCLE_PT_contacts"
    bl_label = "Contact Objects"

    def draw(self, context: Context) -> None:
        for index, entry in enumerate(cast(Object, active_armature(context)).rlmuscle.supports):
            row = self.layout.row(align=True)
            row.prop(entry, "object", text="")
            row.operator(RemoveSupport.bl_idname, text="", icon="X").index = index
        self.layout.operator(AddSupport.bl_idname, icon="ADD")


class PlotPanel(_Subpanel, Panel):
    bl_idname = "RLMUSCLE_PT_plot"
    bl_label = "Plot"

    def draw(self, context: Context) -> None:
        armature = cast(Object, active_armature(context))
        self.layout.enabled = has_bake(armature)
        self.layout.prop(armature.rlmuscle, "plot_muscles")
        self.layout.prop(armature.rlmuscle, "plot_over", expand=True)
        self.layout.operator(PlotMuscles.bl_idname, icon="GRAPH")


class MappingPanel(_Subpanel, Panel):
    bl_idname = "RLMUSCLE_PT_mapping"
    bl_label = "Rig Mapping"

    def draw(self, context: Context) -> None:
        armature = cast(Object, active_armature(context))
        buttons = self.layout.grid_flow(row_major=True, columns=2, align=True)
        for operator in (FindBones, ResetMapping, LoadMapping, SaveMapping):
            buttons.operator(operator.bl_idname)
        column = self.layout.column(align=True)
        for entry in armature.rlmuscle.mapping:
            split = column.split(factor=0.35, align=True)
            split.label(text=entry.name.replace("_", " ").title())
            row = split.row(align=True)
            row.prop_search(entry, "bone", armature.data, "bones", text="")
            row.prop(entry, "corrected", text="", icon="PINNED" if entry.corrected else "UNPINNED")


CLASSES = (MusclePanel, BodyPanel, LoadsPanel, ContactsPanel, PlotPanel, MappingPanel)
