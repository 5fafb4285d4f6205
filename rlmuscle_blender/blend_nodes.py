"""Plays `wire.Tiers` with Geometry Nodes, ahead of the Armature modifier.

A shape key moves every vertex of its mesh, so all muscles together need ten times the shapes that one does.
Here each muscle blends its own few, out of a table: the vertices of a mesh that is in no scene.
"""

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh, Node, NodeSocket, NodeTree, Object

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.wire import Tiers

from . import PREFIX
from .building import deselect

NAME = f"{PREFIX}Corrections"
_SHAPES, _TIER = ("position", "second", "third"), "tier"


def add_blend(obj: Object, first: int, tiers: Tiers, from_mesh: FloatArray) -> None:
    """One more window of corrections, which starts on the frame `first`. Outside it, they are off."""
    if not len(tiers.tier):
        return
    # A vertex's offset is read off a running sum over all rows. Alternate signs keep that sum precise.
    signs = np.repeat(1 - 2 * (np.arange(len(tiers.depth)) % 2), tiers.depth).astype(np.float32)
    shapes = tiers.shapes * signs[:, None, None]
    table = _table(f"{PREFIX}Shapes", shapes[:, 0])
    for column in (1, 2):
        _store(table.data, _SHAPES[column], shapes[:, column])
    _store(table.data, _TIER, tiers.tier)
    ends = _store(obj.data, f"{PREFIX}last_row", np.cumsum(tiers.depth) - 1)
    history = np.concatenate([tiers.scales, np.pad(tiers.weights, ((1, 1), (0, 0), (0, 0)))])
    weights, to_mesh = _table(f"{PREFIX}Weights", history.reshape(-1, 3)), np.linalg.pinv(from_mesh[:3, :3])
    modifier = obj.modifiers.new(NAME, "NODES")
    modifier.node_group = _blend_tree(table, weights, ends, to_mesh, first, *tiers.weights.shape[:2])
    modifier.show_expanded = False
    obj.modifiers.move(len(obj.modifiers) - 1, 0)


def _table(name: str, positions: FloatArray) -> Object:
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(positions))
    mesh.attributes["position"].data.foreach_set("vector", positions.astype(np.float32).ravel())
    deselect(mesh)
    return bpy.data.objects.new(name, mesh)


def _store(mesh: Mesh, name: str, values: FloatArray | IntArray) -> str:
    """A new attribute of vectors or whole numbers. Returns the name that it got."""
    kind, field, dtype = (
        ("INT", "value", np.int32) if values.ndim == 1 else ("FLOAT_VECTOR", "vector", np.float32)
    )
    attribute = mesh.attributes.new(name, kind, "POINT")
    attribute.data.foreach_set(field, values.astype(dtype).ravel())
    return attribute.name


class _Tree:
    """Builds nodes from their inputs, and lays them out in columns."""

    def __init__(self, tree: NodeTree) -> None:
        self.tree = tree

    def node(self, kind: str, *inputs: Any, **settings: Any) -> Node:
        node = self.tree.nodes.new(kind)
        for name, value in settings.items():
            setattr(node, name, value)
        self.feed(node, *inputs)
        return node

    def feed(self, node: Node, *inputs: Any) -> None:
        """Sockets or constants, in order. None leaves an input as it is."""
        for socket, value in zip([s for s in node.inputs if s.enabled], inputs, strict=False):
            if isinstance(value, NodeSocket):
                self.tree.links.new(value, socket)
                node.location.x = max(node.location.x, value.node.location.x + 200)
            elif value is not None:
                socket.default_value = value
        node.location.y = -200 * sum(n.location.x == node.location.x for n in self.tree.nodes if n != node)

    def __call__(self, kind: str, *inputs: Any, **settings: Any) -> NodeSocket:
        return next(s for s in self.node(kind, *inputs, **settings).outputs if s.enabled)

    def math(self, operation: str, *inputs: Any) -> NodeSocket:
        return self("ShaderNodeMath", *inputs, operation=operation)

    def vector(self, operation: str, *inputs: Any) -> NodeSocket:
        return self("ShaderNodeVectorMath", *inputs, operation=operation)

    def both(self, packed: NodeSocket) -> tuple[NodeSocket, NodeSocket]:
        """The two vectors that one holds: itself, and its signed fraction."""
        return packed, self.vector("WRAP", packed, (0.5,) * 3, (-0.5,) * 3)

    def blend(
        self, vectors: Iterable[Any], shares: NodeSocket, total: NodeSocket | None = None
    ) -> NodeSocket:
        """Three vectors, each times a component of `shares`, added to `total`."""
        for vector, share in zip(vectors, self.node("ShaderNodeSeparateXYZ", shares).outputs, strict=True):
            total = self.vector("MULTIPLY_ADD", vector, share, total)
        return total

    def attribute(self, name: str, kind: str = "FLOAT_VECTOR") -> NodeSocket:
        return self("GeometryNodeInputNamedAttribute", name, data_type=kind)

    def geometry(self, obj: Object) -> NodeSocket:
        return self.node("GeometryNodeObjectInfo", obj).outputs["Geometry"]

    def row(self, table: NodeSocket, index: NodeSocket, value: NodeSocket | None = None) -> NodeSocket:
        value = value or self("GeometryNodeInputPosition")
        return self("GeometryNodeSampleIndex", table, value, index, data_type="FLOAT_VECTOR")


def _blend_tree(
    shapes: Object, weights: Object, last_row: str, to_mesh: FloatArray, first: int, frames: int, tiers: int
) -> NodeTree:
    tree = bpy.data.node_groups.new(NAME, "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    new = _Tree(tree)
    mesh, index, history = new("NodeGroupInput"), new("GeometryNodeInputIndex"), new.geometry(weights)

    time = new.math("SUBTRACT", new.node("GeometryNodeInputSceneTime").outputs["Frame"], first - 1)

    def stored(place: NodeSocket | int) -> NodeSocket:
        """The history has the two scales of each tier, and then its weights frame by frame."""
        return new.row(history, new.math("MULTIPLY_ADD", place, tiers, index))

    around = [new.both(stored(new.math("ADD", new.math("FLOOR", time), place))) for place in (2, 3)]
    halves = zip(*(new.both(new.attribute(name)) for name in _SHAPES), strict=True)
    blend = None
    for half, (vectors, before, after) in enumerate(zip(halves, *around, strict=True)):
        now = new("ShaderNodeMix", new.math("FRACT", time), before, after, data_type="VECTOR")
        points = new(
            "GeometryNodePoints", tiers, new.vector("MULTIPLY", now, stored(half))
        )  # one for each tier
        blend = new.blend(vectors, new.row(points, new.attribute(_TIER, "INT")), blend)
    running = new("GeometryNodeAccumulateField", blend, data_type="FLOAT_VECTOR")
    so_far = new.row(new.geometry(shapes), new.attribute(last_row, "INT"), running)
    previous = new.node("GeometryNodeFieldAtIndex", data_type="FLOAT_VECTOR")
    tree.links.new(so_far, previous.inputs["Value"])
    tree.links.new(new.math("SUBTRACT", index, 1), previous.inputs["Index"])
    own = new.blend(to_mesh.T.tolist(), new.vector("SUBTRACT", so_far, previous.outputs["Value"]))
    sign = new.math("MULTIPLY_ADD", new.math("MODULO", index, 2), -2, 1)
    moved = new("GeometryNodeSetPosition", mesh, None, None, new.vector("SCALE", own, sign))

    playing = new.math("COMPARE", time, (frames + 1) / 2, (frames + 1) / 2 - 1e-3)
    new.node("NodeGroupOutput", new("GeometryNodeSwitch", playing, mesh, moved, input_type="GEOMETRY"))
    return tree
