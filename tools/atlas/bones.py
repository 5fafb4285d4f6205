"""The skeleton's bones, as fitted closed surfaces."""

import re
from itertools import pairwise

import igl
import numpy as np
from scipy import ndimage
from trimesh import Trimesh

from rlmuscle.anatomy.atlas import Cage
from rlmuscle.anatomy.mirror import MIRROR, other_side
from rlmuscle.anatomy.segments import ALL_INDEX, TO_CANONICAL, widened
from rlmuscle.arrays import FloatArray
from rlmuscle.skeleton import Skeleton, sided
from tools.atlas.sources import Meshes
from tools.atlas.surfaces import Grid, Mesh, adaptive_cage, fit_cage, mirrored, with_left
from tools.atlas.weights import spine_weights

# Each row: a pattern for the source meshes, the segment that carries them (None: they bend with the spine)
# and the triangles of a control mesh. Meshes of the right side are fitted one by one, or fused.
_SINGLE = (
    ("femur", "thigh", 220),
    ("patella", "kneecap", 24),
    ("tibia", "shin", 150),
    ("fibula", "shin", 60),
    (".*metatarsal_bone", "foot", 24),
    ("hip_bone", "pelvis", 340),
    ("scapula", "scapula", 200),
    ("clavicle", "clavicle", 50),
    ("humerus", "upper_arm", 140),
    ("radius", "radius", 70),
    ("ulna", "ulna", 70),
    (".*metacarpal_bone", "hand", 22),
    (".*_rib", None, 70),
    (".*costal_cartilage", None, 22),
)
_FUSED = (
    ("calcaneus|talus|cuboid_bone|navicular_bone_of_foot|.*cuneiform_bone", "foot", 140),
    ("capitate|hamate|lunate|pisiform|scaphoid|trapez.*|triquetral", "hand", 50),
    *((f".*phalanx_of_{toe}_toe", "toes", 26) for toe in ("big", "second", "third", "fourth", "little")),
    *((f".*phalanx_of_{name}.*", "hand", 44) for name in ("thumb", "index", "middle", "ring", "little")),
)
_SKULL = (
    "ethmoid|vomer|mandible|maxilla_.|(frontal|occipital|sphenoid|parietal|temporal|zygomatic|nasal)_bone.*"
)
_ORDINALS = [
    "first",
    "second",
    "third",
    "fourth",
    "fifth",
    "sixth",
    "seventh",
    "eighth",
    "ninth",
    "tenth",
    "eleventh",
    "twelfth",
]
_VERTEBRAE = (  # each with the disc under it
    "atlas|axis|intervertebral_disk_of_axis",
    *(f".*{n}_cervical_vertebra" for n in _ORDINALS[2:7]),
    *(f".*{n}_thoracic_vertebra" for n in _ORDINALS[:11]),
    "twelfth_thoracic_vertebra|intervertebral_disk",
    *(f".*{n}_lumbar_vertebra" for n in _ORDINALS[:5]),
)
_MIDLINE = (  # fused, with the triangles of one half
    (_SKULL, "head", 450),
    *((pattern, None, 46) for pattern in _VERTEBRAE),
    ("sacrum", "pelvis", 90),
    ("manubrium|body_of_sternum|xiphoid_process", None, 40),
    ("hyoid_bone", "neck", 20),
)
# The linea alba is no bone, but it closes the belly between the two recti. It bends, so it comes in links.
_LINKS, _LINK_TRIANGLES, _LINK_OVERLAP = 5, 16, 0.012
_PITCH = 0.002


def fit_bones(meshes: Meshes, skeleton: Skeleton) -> Cage:
    def matching(pattern: str) -> list[Trimesh]:
        return [mesh for name, mesh in meshes.items() if re.fullmatch(pattern, name)]

    def carried(points: FloatArray, segment: str | None) -> FloatArray:
        if segment is None:
            return widened(spine_weights(points, skeleton))
        return np.eye(len(ALL_INDEX))[[ALL_INDEX[sided(segment, "R")]] * len(points)]

    paired = [([mesh], segment, size) for name, segment, size in _SINGLE for mesh in matching(f"({name})_r")]
    paired += [(matching(f"({name})_r"), segment, size) for name, segment, size in _FUSED]
    pieces: list[tuple[Mesh, FloatArray]] = []
    for group, segment, triangles in paired:
        solid = _solid_surface(group, right_half=False)
        target = (group[0].vertices, group[0].faces) if len(group) == 1 else solid
        right = fit_cage(adaptive_cage(solid, triangles), target)
        weights = carried(right[0], segment)
        pieces += [(right, weights), ((right[0] * MIRROR, right[1][:, ::-1].copy()), other_side(weights))]
    midline = [(matching(pattern), segment, size) for pattern, segment, size in _MIDLINE]
    midline += [([link], None, _LINK_TRIANGLES) for link in _links(meshes["linea_alba"])]
    for group, segment, triangles in midline:
        half = _solid_surface(group, right_half=True)
        cage, image = mirrored(adaptive_cage(half, triangles))
        whole = fit_cage(cage, with_left(half), image)
        pieces.append((whole, carried(whole[0], segment)))
    vertices, faces = igl.combine([mesh[0] for mesh, _ in pieces], [mesh[1] for mesh, _ in pieces])[:2]
    rigid = np.vstack([np.tile(weights.mean(0), (len(weights), 1)) for _, weights in pieces])
    return Cage(vertices, faces, np.vstack([weights for _, weights in pieces]) @ TO_CANONICAL, rigid)


def _links(mesh: Trimesh) -> list[Trimesh]:
    height, cuts = mesh.triangles_center[:, 2], np.linspace(*mesh.bounds[:, 2], _LINKS + 1)
    inside = [
        (height > low - _LINK_OVERLAP) & (height < high + _LINK_OVERLAP) for low, high in pairwise(cuts)
    ]
    return [mesh.submesh([faces], append=True) for faces in inside]


def _solid_surface(group: list[Trimesh], *, right_half: bool) -> Mesh:
    """The outside of some bones, with narrow gaps bridged and hollows filled."""
    grid = Grid.around(np.vstack([mesh.bounds for mesh in group]), _PITCH)
    shell = grid.shell(group)
    grown = ndimage.binary_dilation(shell, iterations=2)
    grown = ndimage.binary_fill_holes(grown, ndimage.generate_binary_structure(2, 1)[:, :, None])
    solid = ndimage.binary_erosion(ndimage.binary_fill_holes(grown), iterations=2)
    # A fused group is its own target, so its contour runs through the shell rather than outside it.
    density = solid * 0.85 if len(group) > 1 else ndimage.binary_dilation(solid) * 1.0
    return grid.contour(ndimage.gaussian_filter(density, 0.7), right_half=right_half)
