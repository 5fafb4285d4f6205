"""The RLMuscle tab of the 3D viewport's sidebar."""

from dataclasses import fields

from bpy.types import Context, Object, Panel, UILayout

from rlmuscle.settings import Settings

from .baking import has_bake
from .operators import ClearBake, SimulateMuscles, active_armature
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
        layout.prop(stored, setting.name)


CLASSES = (MusclePanel,)
