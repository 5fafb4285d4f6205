"""The buttons of the Muscles, Paint and Own Muscles panels."""

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import Context, Event, Object, Operator

from rlmuscle.errors import InputError
from rlmuscle.rig import NotHumanoid

from .anatomy_objects import activation_curves
from .directing import NEUTRAL
from .direction_options import SIDES
from .meshes import baked_objects, skin_meshes
from .muscle_list import Pool, list_muscles, reach, reset_row, row_for
from .operators import CharacterOperator, active_armature
from .own_muscles import add_muscle, mirror_muscle, own_muscles, remove_muscle, show_shapes, use_meshes
from .rig_mapping import sample_rig
from .view import current_view, hide, show_view


def _select_only(obj: Object) -> None:
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    hide(obj, False)
    for other in bpy.context.selected_objects:
        other.select_set(False)
    if obj.visible_get():
        obj.select_set(True)
        bpy.context.view_layer.objects.active = obj


def _active_row(armature: Object) -> int:
    stored = armature.rlmuscle
    if stored.active_muscle >= len(stored.muscles):
        raise InputError("Pick a row of the muscle list first.")
    return stored.active_muscle


class ListMuscles(CharacterOperator, Operator):
    """List the character's muscles, to direct them before the first simulation"""

    bl_idname = "rlmuscle.list_muscles"
    bl_label = "List Muscles"

    def run(self, armature: Object) -> None:
        try:
            sample_rig(armature)
        except NotHumanoid as error:
            if not own_muscles(armature):
                raise InputError(f"This is no humanoid: {error.cause}. Add some under Own Muscles.") from None
            list_muscles(armature, atlas=False)
        else:
            list_muscles(armature, atlas=True)


class AddGroup(CharacterOperator, Operator):
    """Add a row that directs several muscles at once"""

    bl_idname = "rlmuscle.add_group"
    bl_label = "Add Group"
    __annotations__ = {
        "muscles": StringProperty(
            name="Muscles", description="Muscles, groups or regions between commas, as in: vastus, soleus.L"
        )
    }

    def invoke(self: Operator, context: Context, event: Event) -> set[str]:
        return context.window_manager.invoke_props_dialog(self)

    def run(self, armature: Object) -> None:
        name = row_for(armature, self.muscles.strip()).name
        armature.rlmuscle.active_muscle = armature.rlmuscle.muscles.find(name)


class ResetMuscle(CharacterOperator, Operator):
    """Put this row back to its defaults, and remove its keys"""

    bl_idname = "rlmuscle.reset_muscle"
    bl_label = "Reset"

    def run(self, armature: Object) -> None:
        reset_row(armature, _active_row(armature))


class EditCurves(CharacterOperator, Operator):
    """Show this row's baked activations in the Graph Editor, and re-solve from the curves from now on"""

    bl_idname = "rlmuscle.edit_curves"
    bl_label = "Edit Curves"

    def run(self, armature: Object) -> None:
        curves, name = activation_curves(armature), armature.rlmuscle.muscles[_active_row(armature)].name
        found = reach(name, Pool.listed(armature))
        if not (found and curves.keys() & set(found.muscles)):
            raise InputError(f"The bake has no curve for {name!r}. Simulate it first.")
        for muscle, curve in curves.items():
            curve.select = muscle in found.muscles
            curve.hide = not curve.select
        if current_view(armature) == "SKIN":
            show_view(armature, "XRAY")  # the editor lists only what is visible
        action = next(iter(curves.values())).id_data
        _select_only(
            next(o for o in baked_objects(armature) if o.animation_data and o.animation_data.action == action)
        )
        armature.rlmuscle.source = "curves"


class PaintMap(CharacterOperator, Operator):
    """Paint this on the skin. A new vertex group starts at the weight that changes nothing"""

    bl_idname = "rlmuscle.paint"
    bl_label = "Paint"
    __annotations__ = {
        "map": EnumProperty(items=[(name, name.title(), "") for name in NEUTRAL], options={"HIDDEN"})
    }

    def run(self, armature: Object) -> None:
        skin = painted_skin(armature)
        if skin is None or skin.data.library or skin.data.override_library:
            raise InputError(f"'{armature.name}' has no local skin to paint on. Paint it in its own file.")
        name = getattr(armature.rlmuscle, f"{self.map}_group") or f"Muscle {self.map.title()}"
        if name not in skin.vertex_groups:
            group = skin.vertex_groups.new(name=name)
            group.add(range(len(skin.data.vertices)), NEUTRAL[self.map], "REPLACE")
        setattr(armature.rlmuscle, f"{self.map}_group", name)
        skin.vertex_groups.active = skin.vertex_groups[name]
        show_view(armature, "SKIN")
        _select_only(skin)
        if skin.visible_get():
            bpy.ops.object.mode_set(mode="WEIGHT_PAINT")


def painted_skin(armature: Object) -> Object | None:
    """The active skin mesh, or else the largest."""
    active = bpy.context.view_layer.objects.active
    return max(skin_meshes(armature), key=lambda obj: (obj == active, len(obj.data.vertices)), default=None)


def _share(name: str, description: str, default: float, most: float) -> object:
    return FloatProperty(
        name=name, description=description, default=default, min=0.1, max=most, subtype="FACTOR"
    )


class AddMuscle(CharacterOperator, Operator):
    """Add a muscle between two bones, as a mesh that you can move, scale and edit"""

    bl_idname = "rlmuscle.add_muscle"
    bl_label = "Add Muscle"
    bl_options = {"REGISTER", "UNDO"}
    __annotations__ = {
        "name": StringProperty(
            name="Name", description="By default, after the insertion", options={"SKIP_SAVE"}
        ),
        "origin": StringProperty(name="Origin", description="The bone that the muscle starts on"),
        "insertion": StringProperty(name="Insertion", description="The bone that the muscle pulls"),
        "side": EnumProperty(
            name="Side",
            description="Where the muscle lies beside the bones in the rest pose, as Blender's views name it",
            items=[(name, name.title(), f"Towards {direction}") for name, direction in SIDES.items()],
        ),
        "start": _share("Along Origin", "How much of the origin's bone it covers, from the joint", 0.85, 1.0),
        "end": _share(
            "Along Insertion", "How much of the insertion's bone it covers, from the joint", 0.25, 1.0
        ),
        "width": _share("Width", "At 1, it fills that side of the limb", 1.0, 2.0),
        "thickness": _share(
            "Thickness", "At 1, it reaches from near the bone to just under the skin", 1.0, 2.0
        ),
        "mirror": BoolProperty(
            name="Mirror", description="Also add its twin on the other side, sharing its mesh"
        ),
    }

    def invoke(self: Operator, context: Context, event: Event) -> set[str]:
        """Two selected bones are the origin and, active, the insertion. One is pulled from its parent."""
        if active := context.active_pose_bone:
            others = [bone for bone in context.selected_pose_bones if bone != active]
            self.origin, self.insertion = [*others, active.parent or active][0].name, active.name
        return context.window_manager.invoke_props_dialog(self)

    def draw(self: Operator, context: Context) -> None:
        self.layout.use_property_split, armature = True, active_armature(context)
        for name in self.__annotations__:
            if armature and name in ("origin", "insertion"):
                self.layout.prop_search(self, name, armature.data, "bones")
            else:
                self.layout.prop(self, name)

    def run(self, armature: Object) -> None:
        shape = {"reach": (self.start, self.end), "width": self.width, "thickness": self.thickness}
        muscle = add_muscle(armature, self.origin, self.insertion, SIDES[self.side], self.name, **shape)
        if self.mirror:
            mirror_muscle(muscle)
        list_muscles(armature, atlas=False)


class UseMeshes(CharacterOperator, Operator):
    """Turn the selected closed meshes into muscles of the active character. Their bones are guessed"""

    bl_idname = "rlmuscle.use_meshes"
    bl_label = "Use Selected Meshes"

    def run(self, armature: Object) -> None:
        body = max(skin_meshes(armature), key=lambda obj: obj.dimensions.length, default=None)
        taken = {body, *own_muscles(armature), *baked_objects(armature)}
        meshes = [obj for obj in bpy.context.selected_objects if obj.type == "MESH" and obj not in taken]
        if not meshes:
            raise InputError("Select the muscles' meshes, and then the armature with Shift held.")
        use_meshes(armature, meshes)
        list_muscles(armature, atlas=False)


class _OnMuscle(CharacterOperator):
    __annotations__ = {"muscle": StringProperty(name="Muscle", options={"HIDDEN"})}

    def run(self: Operator, armature: Object) -> None:
        found = [obj for obj in own_muscles(armature) if obj.name == self.muscle]
        if not found:
            raise InputError(f"'{armature.name}' has no own muscle {self.muscle!r}.")
        self.act(armature, found[0])

    def act(self, armature: Object, muscle: Object) -> None:
        raise NotImplementedError


class SelectMuscle(_OnMuscle, Operator):
    """Show and select this muscle's mesh, to choose its bones or to shape it"""

    bl_idname = "rlmuscle.select_muscle"
    bl_label = "Select Muscle"

    def act(self, armature: Object, muscle: Object) -> None:
        show_shapes(armature, True)
        _select_only(muscle)


class MirrorMuscle(_OnMuscle, Operator):
    """Add this muscle's twin on the other side. The two share their mesh, so shaping one shapes both"""

    bl_idname = "rlmuscle.mirror_muscle"
    bl_label = "Mirror Muscle"

    def act(self, armature: Object, muscle: Object) -> None:
        mirror_muscle(muscle)
        list_muscles(armature, atlas=False)


class RemoveMuscle(_OnMuscle, Operator):
    """Delete a muscle that Add Muscle made, or make any other a plain mesh again"""

    bl_idname = "rlmuscle.remove_muscle"
    bl_label = "Remove Muscle"

    def act(self, armature: Object, muscle: Object) -> None:
        if bpy.context.view_layer.objects.active == muscle:
            _select_only(armature)
        remove_muscle(muscle)


CLASSES = (
    *(ListMuscles, AddGroup, ResetMuscle, EditCurves, PaintMap),
    *(AddMuscle, UseMeshes, SelectMuscle, MirrorMuscle, RemoveMuscle),
)
