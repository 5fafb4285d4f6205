"""Lays out what surrounds the muscles: bones, their neighbours, and the skin."""

from dataclasses import astuple

import numpy as np
from scipy.spatial import KDTree

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.compute.primitives import LANES, RECORD
from rlmuscle.flesh import lattice
from rlmuscle.flesh.bone_fields import BoneFields
from rlmuscle.flesh.contacts import Partners
from rlmuscle.flesh.kernels import contact, nodes
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.kernels import table as col
from rlmuscle.flesh.levels import padded, write
from rlmuscle.flesh.memory import Memory, ranges, starts
from rlmuscle.flesh.model import Model
from rlmuscle.flesh.nodes import Nodes
from rlmuscle.flesh.sheet import Sheet
from rlmuscle.rig.rotations import unit


def add_layers(memory: Memory, table: IntArray, model: Model) -> None:
    """`table` has the finest row of each patch, and those of the lattices are filled in."""
    lattices, parts = np.split(table, [len(model.tissues)])
    points = [tissue.vertices for tissue in model.tissues]
    if model.partners or model.skin:
        _add_points(memory, table, model)
        homes = [np.zeros(len(one)) for one in points]
        if model.skin:
            records = _add_skin(memory, table, model, model.skin)
            skin = model.skin.nodes
            tree = KDTree(skin.points)
            homes = [records[tree.query(one)[1]] for one in points]
            points += [skin.points[skin.segment == row[col.CARRIER]] for row in parts]
            lattices[:, col.COVERED] = lattices[:, col.SIZE]
        for index, row in enumerate(lattices):
            fields = _contact_fields(model, index, row[col.SIZE], homes[index])
            memory.fill(row[col.CONTACT], fields, contact.CONTACT_STATE)
    if model.bones:
        _add_bones(memory, table, model.bones, points)


def _add_bones(memory: Memory, table: IntArray, bones: BoneFields, points: list[FloatArray]) -> None:
    sizes = np.array([grid.size for grid in bones.distances])
    records = np.column_stack([RECORD * len(sizes) + starts(sizes), [grid.shape for grid in bones.distances]])
    values = [records.ravel(), *(grid.ravel() for grid in bones.distances), np.zeros(RECORD)]
    table[:, col.BONE_GRIDS] = memory.add(np.concatenate(values, dtype=np.float32))
    for row, own in zip(table, points, strict=True):
        near = bones.near(own)
        row[[col.BONES, col.BONED]] = len(near), row[col.SIZE] * bool(len(near))
        row[col.BONE : col.BONE + len(near)] = near


def _add_points(memory: Memory, table: IntArray, model: Model) -> None:
    """The records that muscles publish. The first tissue and points are nobody's, and lie far away."""
    lattices = table[: len(model.tissues)]
    lattices[:, col.FIRST] = LANES + starts(lattices[:, col.SIZE])
    lattices[:, col.PUBLISHED] = lattices[:, col.SIZE]
    lattices[:, col.TOUCHING] = lattices[:, col.SIZE] * bool(model.partners)
    table[:, col.POINTS_SIZE] = size = RECORD * (LANES + lattices[:, col.SIZE].sum())
    table[:, col.POINTS] = memory.add(np.full((4, size), -100 * contact.FAR, np.float32))
    cells = [np.subtract(one.shape, 1) for one in model.tissues]
    records = np.column_stack([RECORD * lattices[:, col.FIRST], cells])
    table[:, col.TISSUES] = memory.add(np.vstack([(0, 1, 1, 1), records]))


def _contact_fields(model: Model, index: int, size: int, homes: FloatArray) -> FloatArray:
    fields = np.zeros((contact.CONTACT_FIELDS, size), np.float32)
    write(fields, contact.NORMAL, unit(model.tissues[index].areas).T)
    write(fields, contact.HOME_NODE, homes)
    if model.partners:
        partners = model.partners[index]
        write(fields, contact.TIED, partners.tied)
        for rank, first in enumerate((contact.PARTNER, contact.VISITOR)):
            write(fields, first, _partner(partners, rank).T)
            fields[first + 3] = contact.FAR * (fields[first] == 0)
    return fields


def _partner(partners: Partners, rank: int) -> FloatArray:
    """(vertices, 3): the record of its tissue, and its place."""
    return np.column_stack([RECORD * (partners.tissue[:, rank] + 1), partners.place[:, rank]])


def _add_skin(memory: Memory, table: IntArray, model: Model, sheet: Sheet) -> IntArray:
    """A patch for each segment's nodes. Returns the offset of each node's record."""
    lattices, parts = np.split(table, [len(model.tissues)])
    segments, counts = np.unique(sheet.nodes.segment, return_counts=True)
    sizes = np.array([padded(count) for count in counts])
    parts[:, col.SIZE], parts[:, col.NODES], parts[:, col.COLUMN_SUMS] = sizes, sizes, LANES
    parts[:, col.FIRST], parts[:, col.CARRIER] = starts(sizes), segments
    slots = ranges(starts(sizes), counts)

    outer = [lattice.surface(tissue.shape) for tissue in model.tissues]
    published = np.concatenate(
        [first + own for first, own in zip(lattices[:, col.FIRST], outer, strict=True)]
    )
    beneath = np.vstack([tissue.vertices[own] for tissue, own in zip(model.tissues, outer, strict=True)])
    fields = np.zeros((nodes.NODE_FIELDS, sizes.sum()), np.float32)
    for first, values in _node_fields(sheet, RECORD * slots, RECORD * published, beneath).items():
        rows = values.reshape(len(slots), -1).T
        fields[first : first + len(rows), slots] = rows
    for row, segment in zip(parts, segments, strict=True):
        row[col.BASE] = memory.add(fields[:, row[col.FIRST] :][:, : row[col.SIZE]], nodes.NODE_STATE)
        row[col.CONSTANTS] = memory.add(np.append(astuple(sheet.constants), sheet.axes[segment]))

    records = np.zeros((nodes.RECORD_ARRAYS, sizes.sum(), RECORD), np.float32)
    records[nodes.REST_RECORD, slots, 1:] = sheet.nodes.points
    for index, neighbours in enumerate(np.hsplit(sheet.nodes.neighbours, nodes.NEIGHBOURS // RECORD)):
        records[nodes.NEIGHBOUR_RECORDS + index, slots] = RECORD * slots[neighbours]
    table[:, col.SHEET], table[:, col.SHEET_SIZE] = memory.add(records), records[0].size
    return RECORD * slots


def _node_fields(
    sheet: Sheet, records: IntArray, published: IntArray, beneath: FloatArray
) -> dict[int, FloatArray | IntArray]:
    """By their first field. The muscles' surface lies at `beneath`, and has the records `published`."""
    skin = sheet.nodes
    spread, tangents = _stencils(skin)
    return {
        at.REST: skin.points,
        at.MASS: sheet.mass,
        at.AREA: skin.areas,
        nodes.INFLUENCE: col.TRANSFORM_SIZE * sheet.carriers,
        nodes.INFLUENCE_WEIGHT: sheet.carrier_weights,
        nodes.CURVE: np.einsum("nk,nki->ni", spread, skin.points[skin.neighbours]) - skin.points,
        nodes.NORMAL: skin.normals,
        nodes.NEIGHBOUR: records[skin.neighbours],
        nodes.SPREAD: spread,
        nodes.TANGENT: tangents,
        nodes.SOURCE: published[sheet.sources],
        nodes.SOURCE_WEIGHT: sheet.source_weights,
        nodes.BENEATH: np.einsum(
            "nk,nki->ni", sheet.source_weights, beneath[sheet.sources] - skin.points[:, None]
        ),
        nodes.FAT_NORMAL: sheet.pressed,
        nodes.FAT_SHEAR: sheet.shear,
        nodes.MEMBRANE: sheet.membrane,
        nodes.HELD: sheet.held,
        nodes.DRAG: sheet.drag,
        nodes.BOUNDS: sheet.bounds,
        nodes.OPPOSITE: records,
        nodes.UNDERNEATH: _partner(sheet.underneath, 0),
        nodes.UNDERNEATH + nodes.UNDERNEATH_SIZE: _partner(sheet.underneath, 1),
    }


def _stencils(skin: Nodes) -> tuple[FloatArray, FloatArray]:
    """Weights over each node's neighbours: of a mean (nodes, neighbours), and of two tangents (..., 2)."""
    edges = skin.points[skin.neighbours] - skin.points[:, None]
    spread = skin.areas[skin.neighbours] * np.exp(-np.square(edges / (1.5 * skin.spacing)).sum(-1)) + 1e-30
    spread /= spread.sum(1, keepdims=True)
    along = unit(np.cross(skin.normals, np.eye(3)[np.abs(skin.normals).argmin(1)]))
    flat = edges @ np.stack([along, np.cross(skin.normals, along)], -1)
    weighted = spread[..., None] * flat
    moments = weighted.swapaxes(1, 2) @ flat + 1e-3 * skin.spacing**2 * np.eye(2)
    return spread, np.sqrt(skin.areas)[:, None, None] * weighted @ np.linalg.inv(moments)
