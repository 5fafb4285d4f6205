"""The skeleton's bones, as fitted closed surfaces."""

import re

import igl
import numpy as np
from scipy import ndimage
from trimesh import Trimesh

from rlmuscle.anatomy.atlas import Cage
from rlmuscle.anatomy.mirror import OPPOSITE
from rlmuscle.arrays import FloatArray
from rlmuscle.skeleton import INDEX, Skeleton, sided
from tools.atlas.sources import Meshes
from tools.atlas.surfaces import Grid, Mesh, adaptive_cage, fit_cage, mirrored, with_left
from tools.atlas.weights import ONLY, spine_weights

# Each row: a pattern for the source meshes, the segment that carries them (None: they bend with the spine)
# and the triangles of a control mesh. Meshes of the right side are fitted one by one, or fused.
_SINGLE = (
    ("femur", "thigh", 220),
    ("patella", "shin", 24),
    ("tibia", "shin", 150),
    ("fibula", "shin", 60),
    (".*metatarsal_bone", "foot", 24),
    ("hip_bone", "pelvis", 340),
    ("scapula", "clavicle", 200),
    ("clavicle", "clavicle", 50),
    ("humerus", "upper_arm", 140),
    ("radius|ulna", "forearm", 70),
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
_MIDLINE = (  # fused, with the triangles of one half
    (_SKULL, "head", 450),
    (".*_vertebra|atlas|axis|intervertebral_disk.*", None, 1100),
    ("sacrum", "pelvis", 90),
    ("manubrium|body_of_sternum|xiphoid_process", None, 40),
    ("hyoid_bone", "neck", 20),
    ("linea_alba", None, 50),  # not a bone, but it closes the belly between the two recti
)
_PITCH = 0.002


def fit_bones(meshes: Meshes, skeleton: Skeleton) -> Cage:
    def matching(pattern: str) -> list[Trimesh]:
        return [mesh for name, mesh in meshes.items() if re.fullmatch(pattern, name)]

    def carried(points: FloatArray, segment: str | None) -> FloatArray:
        if segment is None:
            return spine_weights(points, skeleton)
        return np.tile(ONLY[INDEX[sided(segment, "R")]], (len(points), 1))

    paired = [([mesh], segment, size) for name, segment, size in _SINGLE for mesh in matching(f"({name})_r")]
    paired += [(matching(f"({name})_r"), segment, size) for name, segment, size in _FUSED]
    pieces: list[tuple[Mesh, FloatArray]] = []
    for group, segment, triangles in paired:
        solid = _solid_surface(group, right_half=False)
        target = (group[0].vertices, group[0].faces) if len(group) == 1 else solid
        right = fit_cage(adaptive_cage(solid, triangles), target)
        weights = carried(right[0], segment)
        pieces.append((with_left(right), np.vstack([weights, weights[:, OPPOSITE]])))
    for pattern, segment, triangles in _MIDLINE:
        half = _solid_surface(matching(pattern), right_half=True)
        cage, image = mirrored(adaptive_cage(half, triangles))
        whole = fit_cage(cage, with_left(half), image)
        pieces.append((whole, carried(whole[0], segment)))
    vertices, faces = igl.combine([mesh[0] for mesh, _ in pieces], [mesh[1] for mesh, _ in pieces])[:2]
    return Cage(vertices, faces, np.vstack([weights for _, weights in pieces]))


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
