"""Lets a user name the bone at any joint, where the search chose wrongly or found nothing."""

from collections.abc import Mapping

from rlmuscle.errors import InputError
from rlmuscle.rig.humanoid import Humanoid, find_humanoid
from rlmuscle.rig.rest_pose import NEXT
from rlmuscle.rig.tree import BoneTree, lineage, rerooted
from rlmuscle.skeleton import SEGMENTS

OPTIONAL = ("lumbar", "thorax", "neck", "clavicle", "toes")


def corrected_humanoid(tree: BoneTree, mapping: Mapping[str, str]) -> Humanoid:
    """The humanoid with these bones, by segment, at its joints. An empty name leaves a segment out."""
    for segment, name in mapping.items():
        if segment not in SEGMENTS:
            raise InputError(f"The bone mapping names '{segment}'. Use one of: {', '.join(SEGMENTS)}.")
        if name and name not in tree.names:
            raise InputError(f"The armature has no bone '{name}' for the {segment}. Choose one that it has.")
    required = [segment for segment in SEGMENTS if not segment.startswith(OPTIONAL)]
    found = {} if set(required) <= set(mapping) else find_humanoid(tree).chains
    joints = {segment: chain[0] for segment, chain in found.items() if chain and segment not in mapping}
    chosen = {segment: tree.names.index(name) for segment, name in mapping.items() if name}
    joints = {segment: bone for segment, bone in joints.items() if bone not in chosen.values()} | chosen
    for segment in required:
        if segment not in joints:
            raise InputError(f"The bone mapping leaves no bone for the {segment}. Choose one.")
    if len(set(joints.values())) < len(joints):
        raise InputError("The bone mapping gives one bone to two segments. Give each its own.")

    parents = rerooted(tree.parents, joints["pelvis"])
    chains: dict[str, list[int]] = {segment: [] for segment in SEGMENTS}
    for segment, bone in joints.items():
        following = NEXT.get(segment)
        while following is not None and following not in joints:
            following = NEXT.get(following)
        line = lineage(parents, joints[following]) if following else []
        between = line[1 : line.index(bone)][::-1] if bone in line else []
        chains[segment] = [bone, *(other for other in between if other not in joints.values())]
    return Humanoid(chains, parents)
