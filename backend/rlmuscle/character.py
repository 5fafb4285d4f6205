"""A character as a host program hands it over: metres, Z up, with the rig's own bones."""

from dataclasses import dataclass

from rlmuscle.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Armature:
    """Bones at rest. The rest pose may face any way and stand anywhere."""

    names: tuple[str, ...]
    parents: IntArray  # (bones,), -1 for a root
    heads: FloatArray  # (bones, 3), m
    tails: FloatArray  # (bones, 3), m; importers often guess these


@dataclass(frozen=True)
class Bends:
    """Skin weights in which a bendy bone is a row of joints, numbered on from the armature's last bone."""

    bones: IntArray  # (vertices, influences)
    weights: FloatArray  # (vertices, influences)


@dataclass(frozen=True)
class Skin:
    """Every visible skinned mesh at rest, joined into one list of vertices."""

    vertices: FloatArray  # (vertices, 3), m
    triangles: IntArray  # (triangles, 3); hidden vertices belong to none
    bones: IntArray  # (vertices, influences)
    weights: FloatArray  # (vertices, influences); a row sums to 1, or to 0 where no bone moves it
    dual: FloatArray | None = None  # (vertices,), 0 for linear skinning to 1 for dual quaternions
    bends: Bends | None = None  # where the armature has bendy bones


@dataclass(frozen=True)
class Character:
    armature: Armature
    skin: Skin


@dataclass(frozen=True)
class Animation:
    """Evaluated poses of an armature. Gravity acts along -Z of the posed space."""

    fps: float
    transforms: FloatArray  # (frames, bones, 4, 4), each takes a point from rest to its posed place
    bends: FloatArray | None = None  # (frames, joints, 4, 4), the same for the joints of bendy bones


@dataclass(frozen=True)
class Item:
    """A rigid object of the scene, in the posed space."""

    name: str
    vertices: FloatArray  # (vertices, 3), m, on the first frame; at least one
    triangles: IntArray  # (triangles, 3), wound outwards; may be none
    transforms: FloatArray  # (frames, 4, 4), each takes a point from the first frame to its own


@dataclass(frozen=True)
class Load:
    """A mass on a bone, or that of a prop. Without a bone, the hands that hold the prop carry it."""

    mass: FloatArray  # (frames,), kg
    bone: str = ""  # of the armature, or a canonical segment
    prop: Item | None = None


@dataclass(frozen=True)
class Scene:
    """What acts on a character besides gravity and the floor."""

    loads: tuple[Load, ...] = ()
    first_frame: int = 0  # the host's number for it, for messages
    supports: tuple[Item, ...] = ()  # what the body may rest on or hold on to
