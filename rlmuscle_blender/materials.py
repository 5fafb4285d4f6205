"""Materials that colour each muscle by its activation, with no script to run.

Drivers hand the activation to the material's nodes, for renders, and map it onto its viewport colour, for
the Solid viewport. A driver that averages one variable needs no Python. An Attribute node could read the
activation too, but EEVEE would then compile one shader for each muscle.
"""

from collections.abc import Iterator
from itertools import pairwise

import bpy
import numpy as np
from bpy.types import FCurve, Material, Node, NodeTree, Object

from . import PREFIX
from .curves import property_path, set_points

RAMP = {  # activation: linear RGB
    0.0: (0.20, 0.16, 0.26),
    0.1: (0.42, 0.09, 0.14),
    0.3: (0.80, 0.03, 0.02),
    0.6: (1.00, 0.25, 0.02),
    1.0: (1.00, 0.75, 0.10),
}
TENDON = (0.74, 0.70, 0.68)
BONE = (0.78, 0.70, 0.55)
ROUGHNESS = 0.45
GHOST = (0.55, 0.70, 0.85)
GHOST_ALPHA = (0.04, 0.2, 0.6)  # face on, in the Solid viewport, and edge on
TENDON_ATTRIBUTE = "tendon"


def plain_material(name: str, colour: tuple[float, float, float], roughness: float = ROUGHNESS) -> Material:
    material = bpy.data.materials.new(name)
    material.diffuse_color, material.roughness = (*colour, 1.0), roughness
    if material.node_tree is None:
        material.use_nodes = True
    surface = _surface(material)
    surface.inputs["Base Color"].default_value = material.diffuse_color
    surface.inputs["Roughness"].default_value = roughness
    return material


def ghost_material(name: str) -> Material:
    """Clear where it faces the viewer, and milky along the outline."""
    material = plain_material(name, GHOST, roughness=0.3)
    material.diffuse_color[3], material.surface_render_method = GHOST_ALPHA[1], "BLENDED"
    tree = material.node_tree
    facing, alpha = tree.nodes.new("ShaderNodeLayerWeight"), tree.nodes.new("ShaderNodeMapRange")
    facing.location.x, alpha.location.x = -600, -400
    facing.inputs["Blend"].default_value = 0.3
    alpha.inputs["To Min"].default_value, alpha.inputs["To Max"].default_value = GHOST_ALPHA[::2]
    tree.links.new(facing.outputs["Facing"], alpha.inputs["Value"])
    tree.links.new(alpha.outputs[0], _surface(material).inputs["Alpha"])
    return material


def muscle_materials(obj: Object, names: tuple[str, ...]) -> Iterator[Material]:
    """One material for each activation property of `obj`, and last the one for tendons."""
    template = plain_material(f"{PREFIX}Muscle", RAMP[0.0])
    nodes = template.node_tree.nodes
    nodes.remove(_surface(template))
    group = nodes.new("ShaderNodeGroup")
    group.name, group.node_tree = "Muscle", _surface_group()
    template.node_tree.links.new(group.outputs[0], template.node_tree.get_output_node("ALL").inputs[0])
    for name in names:
        material = template if name == names[-1] else template.copy()
        material.name = PREFIX + name
        activation = material.node_tree.nodes["Muscle"].inputs[0]
        _drive(activation.driver_add("default_value"), obj, name, {0.0: 0.0, 1.0: 1.0})
        for channel in range(3):
            levels = {position: colour[channel] for position, colour in RAMP.items()}
            _drive(material.driver_add("diffuse_color", channel), obj, name, levels)
        yield material
    yield plain_material(f"{PREFIX}Tendon", TENDON)


def _surface(material: Material) -> Node:
    return next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")


def _surface_group() -> NodeTree:
    """From activation to a shader. A shader node in every material would take megabytes of the file."""
    tree = bpy.data.node_groups.new(f"{PREFIX}Muscle Surface", "ShaderNodeTree")
    tree.interface.new_socket("Activation", in_out="INPUT", socket_type="NodeSocketFloat")
    tree.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
    kinds = ("NodeGroupInput", "ShaderNodeGroup", "ShaderNodeBsdfPrincipled", "NodeGroupOutput")
    _, colour, surface, _ = nodes = _row_of_nodes(tree, kinds)
    colour.node_tree, surface.inputs["Roughness"].default_value = _colour_group(), ROUGHNESS
    for source, sink in pairwise(nodes):
        tree.links.new(source.outputs[0], sink.inputs[0])
    return tree


def _row_of_nodes(tree: NodeTree, kinds: tuple[str, ...]) -> list[Node]:
    nodes = [tree.nodes.new(kind) for kind in kinds]
    for column, node in enumerate(nodes):
        node.location.x = 300 * column
    return nodes


def _colour_group() -> NodeTree:
    """From activation to colour, fading into tendon. All muscles share it, so one edit restyles them."""
    tree = bpy.data.node_groups.new(f"{PREFIX}Activation Colour", "ShaderNodeTree")
    tree.interface.new_socket("Activation", in_out="INPUT", socket_type="NodeSocketFloat")
    tree.interface.new_socket("Colour", in_out="OUTPUT", socket_type="NodeSocketColor")
    kinds = (
        "NodeGroupInput",
        "ShaderNodeValToRGB",
        "ShaderNodeAttribute",
        "ShaderNodeMixRGB",
        "NodeGroupOutput",
    )
    source, ramp, tendon, mix, sink = _row_of_nodes(tree, kinds)
    for position in list(RAMP)[1:-1]:
        ramp.color_ramp.elements.new(position)
    for stop, colour in zip(ramp.color_ramp.elements, RAMP.values(), strict=True):
        stop.color = (*colour, 1.0)
    tendon.attribute_name, tendon.location.y = TENDON_ATTRIBUTE, 250
    mix.inputs[2].default_value = (*TENDON, 1.0)
    tree.links.new(source.outputs[0], ramp.inputs[0])
    tree.links.new(tendon.outputs["Fac"], mix.inputs[0])
    tree.links.new(ramp.outputs[0], mix.inputs[1])
    tree.links.new(mix.outputs[0], sink.inputs[0])
    return tree


def _drive(curve: FCurve, obj: Object, name: str, levels: dict[float, float]) -> None:
    """Make a driver map one activation through `levels`."""
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    curve.extrapolation = "CONSTANT"
    set_points(curve, *np.array(list(levels.items())).T)
    curve.driver.type = "AVERAGE"
    target = curve.driver.variables.new().targets[0]
    target.id, target.data_path = obj, property_path(name)
