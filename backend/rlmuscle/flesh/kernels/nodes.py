"""Where the skin's nodes keep their numbers, beyond the fields that `layout` gives every carried point.

A node stands for a patch of skin and the fat under it. It knows its neighbours, and other nodes, by the
offsets of their records.
"""

from rlmuscle.arrays import Real
from rlmuscle.compute.primitives import RECORD, Memory, Record, gather, gather_record, store_record
from rlmuscle.compute.vectors import Vector, rotate
from rlmuscle.flesh.kernels import table as col
from rlmuscle.flesh.kernels.layout import POINT_FIELDS, POINT_STATE, TURN, Place, get3, get4

INFLUENCES = 4  # bones of the rig that carry a node
NEIGHBOURS = 8
OUTPUT_FIELDS = 7  # position and turn
SOURCES = 24  # muscle vertices that it lies on

INFLUENCE = POINT_FIELDS  # (INFLUENCES) offsets of their transforms
INFLUENCE_WEIGHT = INFLUENCE + INFLUENCES  # (INFLUENCES)
CURVE = INFLUENCE_WEIGHT + INFLUENCES  # (3) from the node to its neighbours' mean, at rest
NORMAL = CURVE + 3  # (3) at rest
NEIGHBOUR = NORMAL + 3  # (NEIGHBOURS)
SPREAD = NEIGHBOUR + NEIGHBOURS  # (NEIGHBOURS) weights of a mean over them
TANGENT = SPREAD + NEIGHBOURS  # (2 * NEIGHBOURS) weights of two tangents, whose cross product is the area
SOURCE = TANGENT + 2 * NEIGHBOURS  # (SOURCES)
SOURCE_WEIGHT = SOURCE + SOURCES  # (SOURCES) the rest of 1 is bone, or too far away
BENEATH = SOURCE_WEIGHT + SOURCES  # (3) weighted sum of the way to the sources, at rest
FAT_NORMAL = BENEATH + 3  # stiffness of the fat when pressed
FAT_SHEAR = FAT_NORMAL + 1
MEMBRANE = FAT_SHEAR + 1  # stiffness with which it keeps its place among its neighbours
HELD = MEMBRANE + 1  # stiffness towards the guide, at the edge of the face, hands and toes
DRAG = HELD + 1  # share of the muscles' sliding that the skin takes on
BOUNDS = DRAG + 1  # 1 where the node bounds a limb's volume
FOLDED = BOUNDS + 1  # 0 where its bones turn alike, to 1 where they are half a turn apart
OPPOSITE = FOLDED + 1  # the node that it would rest against
SWELL = OPPOSITE + 1  # m, with which its limb makes up its volume; the same throughout a patch
SMOOTH_SWELL = SWELL + 1  # the same, blended across patches
LIMB_VOLUME = SMOOTH_SWELL + 1  # at rest
UNDERNEATH = LIMB_VOLUME + 1  # two muscles that it rests on: what `contact` follows, and learns
UNDERNEATH_SIZE = 6
NODE_FIELDS = UNDERNEATH + 2 * UNDERNEATH_SIZE
NODE_STATE = (*POINT_STATE, *range(OPPOSITE, NODE_FIELDS))

# Scratch fields: the volume about the node, and its gain for each metre of swell. Then their partial sums.
VOLUME = 0
GAIN = 1
NODE_SCRATCH_FIELDS = 2

# Arrays of records. The last two are there twice, for even ticks and for odd ones.
REST_RECORD = 0  # (0, position)
NEIGHBOUR_RECORDS = 1  # two records of four
POINT_RECORD = 3  # (OPPOSITE, the guess)
NORMAL_RECORD = 5  # (SMOOTH_SWELL, its normal now)
RECORD_ARRAYS = 7


def normal(state: Memory, here: Place) -> Vector:
    """As the skeleton turns it, which a crushed crease cannot spoil."""
    return rotate(get4(state, here, TURN), get3(state, here, NORMAL))


def read(state: Memory, table: Memory, row: int, array: int, node: Real) -> Record:
    return gather_record(state, table[row + col.SHEET] + array * table[row + col.SHEET_SIZE], node)


def neighbour_of(state: Memory, table: Memory, row: int, node: Real, index: int) -> Real:
    array = NEIGHBOUR_RECORDS + index // RECORD
    return gather(state, table[row + col.SHEET] + array * table[row + col.SHEET_SIZE] + index % RECORD, node)


def publish(state: Memory, table: Memory, row: int, array: int, item: int, value: Record) -> None:
    address = table[row + col.SHEET] + array * table[row + col.SHEET_SIZE]
    store_record(state, address, table[row + col.FIRST] + item, value)
