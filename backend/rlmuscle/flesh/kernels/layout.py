"""Where the solver keeps each number, and how a kernel reads and writes it.

Each level of each patch is a lattice with one *slot* per vertex, `w` running fastest and `u` slowest. A
slot also stands for the cell of six tets, and the fibre segment, that start at its vertex. So neighbours
lie at fixed distances and no index is stored. Slots on the far faces start no cell, and weigh nothing.

A level's fields follow one another in the state, each `SIZE` floats long. Units are SI.
"""

from rlmuscle.arrays import Real
from rlmuscle.compute.primitives import Memory, gather, load, store, uniform
from rlmuscle.compute.vectors import Quaternion, Symmetric, Vector

Place = tuple[int, int]  # a slot's address in the first field, and the distance between fields

CARRIERS = 6  # segments that may carry one patch
PARENTS = 2  # cage vertices that a fine vertex follows: it lies on a vertex or an edge of the cage's tets
CHILDREN = 15  # fine vertices that follow one cage vertex

# Columns of the table, which has a row for each level of each patch.
BASE = 0  # address of the first field
SIZE = 1  # slots, rounded up to whole SIMD vectors
LINES = 2  # fibre lines, which is also the distance to the next slot along u
SEGMENTS = 3  # fibre segments in a line
SCRATCH = 4  # address of the first scratch field
DRIVE = 5  # address of the patch's drive in the first substep
POSE = 6  # address of the pose in the first substep
SUBSTEP_SIZE = 7  # distance from one substep's inputs to the next's
SHARED = 8  # address of the patch's positions among those that contacts read
SHARED_SIZE = 9  # distance between the x, y and z there
CONTACT = 10  # address of the first contact field
TOUCHING = 11  # SIZE if the patch has contacts, else 0
OUTPUT = 12  # address of the patch's first surface vertex in the output
OUTPUT_SIZE = 13  # distance between the fields there
SURFACE = 14  # surface vertices, rounded up like SIZE
HEALTH = 15  # address in the output of each line's volume, then of each line's inverted tets
ACROSS = 16  # distance to the next slot along v
CARRIED = 17  # how many of the carriers have any weight
CARRIER = 18  # CARRIERS segment numbers, the weightiest first
RING = CARRIER + CARRIERS  # distances to the six corners around a cell's diagonal, then the first two again
DIAGONAL = RING + 8  # distance to a cell's far corner
COLUMNS = DIAGONAL + 1

# A patch's drive for one substep: the fields of `tissue.Drive`, in order.
ACTIVATION = 0
SLIDE_ORIGIN = 1
SLIDE_INSERTION = 2
REST_FIBRE = 3
DRIVE_SIZE = 4

# The pose, for one substep.
STEP_TIME = 0
CONTINUES = 1  # 0 where the tissue is put in place, and has no past to move on from
FALL = 2  # (3) gravity, less the acceleration of the frame that the solver works in
REST_GRAVITY = 5  # (3) the gravity that the rest shape already bears
TRANSFORMS = 8  # (8 for each segment) dual quaternions

# Fields of every level.
MODULUS = 0  # of the cell's matrix, 0 where the slot starts no cell; a cage makes up for the volume it lacks
TET_VOLUME = 1  # (6) at rest
VOLUME_FLOOR = 7  # below which a tet is no stiffer for being a sliver
CORNER_MATRIX = 8  # a cell's mean stiffness at a corner, per unit of modulus
CORNER_MASS = 9
ACROSS_SPRING = 10  # the matrix's along the edge to the next line
ROUNDING = 11  # what an active or shortened belly adds to that
EDGE_AHEAD = 12  # (7) the matrix's stiffness along the edges to the ring and diagonal
EDGE_BEHIND = 19  # (7) the same for the opposite edges
MATRIX_BOUND = 26  # on the stiffness of those 14 edges together
LENGTH = 27  # of the fibre segment at rest
MATRIX_PULL = 28  # the modulus times the segment's section, which is the volume of its tets over its length
STRENGTH = 29  # peak force of the fibre line's mean section
CONTRACTILE = 30  # the segment's own peak force over STRENGTH
FLESHY = 31  # 1 in the belly, 0 in tendon
PARENT = 32  # (PARENTS) slots of the next coarser level, weighing the same
POSITION = 34  # (3)
START = 37  # (3) the position at which the supports were linearised
LOAD = 40  # (3) force of the supports at START: inertia, attachments, bed, contacts, or the finer level
SUPPORT = 43  # (6) their stiffness
VOLUME = 49  # that the cell's constraint keeps
PRESSURE = 50  # the constraint's multiplier
FIBRE_STRAIN = 51  # of the fleshy part of the segment's whole line
RESIDUAL = 52  # (3) net force
DISTRESS = 55  # stiffness of the crushed tets around the vertex, which a cage cannot see for itself
CHORD = 56  # at rest, from the start of the segment before, if any, to the end of this one
EASY_STRETCH = 57  # of the segment, at which it carries just its line's pull and the matrix is free of stress
SWELLING = 58  # pressure that balances the matrix's springs at that stretch, per unit of modulus
LINE_PULL = 59  # tension of the line's fibre
SERIES = 60  # tension that a unit of stretch beyond EASY_STRETCH adds
STIFFNESS = 61  # the same, with a bound on the Hill law's own slope
CONFINED = 62  # the tissue's `confinement`
COMMON_FIELDS = 63

# Fields of cages alone.
TWIN = COMMON_FIELDS  # the finer level's slot in the same place
CHILD = TWIN + 1  # (CHILDREN) its slots that follow this one
CHILD_WEIGHT = CHILD + CHILDREN  # (CHILDREN)
CAGE_FIELDS = CHILD_WEIGHT + CHILDREN

# Fields of the finest level alone.
REST = COMMON_FIELDS  # (3)
WEIGHT = REST + 3  # (CARRIERS)
AXIS = WEIGHT + CARRIERS  # (3) direction in which the muscle slides, at rest
ALONG = AXIS + 3  # 0 at the origin, 1 at the insertion
MASS = ALONG + 1
LEASH = MASS + 1  # the furthest that the vertex may stray from its guide along any axis
PIN = LEASH + 1  # stiffness of the attachment
HINGE = PIN + 1  # (3) the part of an end vertex's place on its face that turns with the belly, not the bone
BED = HINGE + 3  # (3) normal of the deep face at rest, into the muscle, times the bed's stiffness
SHEATHED = BED + 3  # 1 where the surroundings hold a fibre on its curved course
GUIDE = SHEATHED + 1  # (3) where the skeleton and the tendons carry the vertex
TURN = GUIDE + 3  # (4) and how they turn it
OFFSET = TURN + 4  # (3) from the guide, turned back to rest
DRIFT = OFFSET + 3  # (3) change of OFFSET in the last substep
PREVIOUS = DRIFT + 3  # (3) position after the last substep
MOVED = PREVIOUS + 3  # (3) change of position in the last substep
SURFACE_SLOT = MOVED + 3  # not by slot: the slots of the surface vertices, in order
FINE_FIELDS = SURFACE_SLOT + 1

# Scratch fields, which last only from one kernel to the next few.
CORNER_FORCE = 0  # (24) of the cell on its ring, its far corner and its near corner
CELL_STIFFNESS = 24  # (6) that it adds to each corner
CRUSHING = 30  # stiffness that its crushed tets add to each corner
DIRECTION = 31  # (3) of the fibre segment
TENSION = 34
TAUTNESS = 35  # stiffness that the tension gives across the segment
COMPLIANCE = 36  # along the segment
STEP = 37  # (3) the vertex's move under its residual
GIVE_AHEAD = 40  # (3) its move under a unit pull along its segment
GIVE_BEHIND = 43  # (3) and along the segment before
CHAIN_RATIO = 46  # the elimination of a line's tridiagonal system
CHAIN_VALUE = 47
CORRECTION = 48  # (3) that the cage gave the vertex
NEW_RESIDUAL = 51  # (3) its net force after that
WORK = 54  # (2) of the net force along the correction, before and after; then the sums of each line
SCRATCH_FIELDS = 56

# Contact fields. A vertex touches one face of another patch, a grid of `LIMIT` cells each way.
FACE = 0  # the face's first vertex among the shared positions
FACE_STRIDE = 1  # (2) signed so that the two directions' cross product points out of the face
FACE_LIMIT = 3  # (2)
FACE_POINT = 5  # (2) where on the grid the vertex touches now
GAP = 7  # distance at which the contact is free of force
PUSH = 8  # stiffness when closer
PULL = 9  # and when further
CONTACT_FIELDS = 10

# Output fields, by surface vertex.
OUT_POSITION = 0  # (3)
OUT_SHIFT = 3  # (3) from where the skeleton alone would carry it, turned back to rest
OUTPUT_FIELDS = 6


def slot(table: Memory, row: int, item: int) -> Place:
    return (table[row + BASE] + item, table[row + SIZE])


def first_slot(table: Memory, row: int) -> Place:
    return (table[row + BASE], table[row + SIZE])


def scratch(table: Memory, row: int, item: int) -> Place:
    return (table[row + SCRATCH] + item, table[row + SIZE])


def beside(place: Place, distance: int) -> Place:
    return (place[0] + distance, place[1])


def address(place: Place, field: int) -> int:
    return place[0] + field * place[1]


def get(state: Memory, place: Place, field: int) -> Real:
    return load(state, address(place, field))


def get3(state: Memory, place: Place, field: int) -> Vector:
    return (get(state, place, field), get(state, place, field + 1), get(state, place, field + 2))


def get6(state: Memory, place: Place, field: int) -> Symmetric:
    return (get3(state, place, field), get3(state, place, field + 3))


def get4(state: Memory, place: Place, field: int) -> Quaternion:
    return (get(state, place, field), get3(state, place, field + 1))


def pick3(state: Memory, first: Place, field: int, slots: Real) -> Vector:
    """A vector field at slots that are counted from `first` and differ from item to item."""
    x = gather(state, address(first, field), slots)
    y = gather(state, address(first, field + 1), slots)
    return (x, y, gather(state, address(first, field + 2), slots))


def put(state: Memory, place: Place, field: int, value: Real) -> None:
    store(state, address(place, field), value)


def put3(state: Memory, place: Place, field: int, value: Vector) -> None:
    put(state, place, field, value[0])
    put(state, place, field + 1, value[1])
    put(state, place, field + 2, value[2])


def put6(state: Memory, place: Place, field: int, value: Symmetric) -> None:
    put3(state, place, field, value[0])
    put3(state, place, field + 3, value[1])


def uniform3(state: Memory, at: int) -> Vector:
    return (uniform(state, at), uniform(state, at + 1), uniform(state, at + 2))


def drive_at(table: Memory, row: int, substep: int) -> int:
    return table[row + DRIVE] + substep * table[row + SUBSTEP_SIZE]


def pose_at(table: Memory, row: int, substep: int) -> int:
    return table[row + POSE] + substep * table[row + SUBSTEP_SIZE]
