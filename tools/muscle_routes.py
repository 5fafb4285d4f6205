"""Rebuilds the ways of the leg's line muscles across hip and ankle, from the model of Lai and Uhlrich.

    python -m tools.muscle_routes DATA

A route is the straight stretch of a path that spans a joint in the standing pose, and the pulley is how far
the model's wrapping surface holds it off that joint. The knee has no routes, as no path runs straight there.
"""

import argparse
import csv
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from rlmuscle.arrays import FloatArray
from rlmuscle.control.muscles import TABLE
from rlmuscle.control.tracing import ROUTES
from rlmuscle.rig.rotations import unit
from tools.muscle_table import source_terms

BONES = ("pelvis", "femur_r", "tibia_r", "talus_r", "calcn_r", "toes_r")
HINGES = ("hip_r", "walker_knee_r", "ankle_r", "subtalar_r", "mtp_r")  # each joins two bones in turn
OUR_JOINTS = {0: "thigh", 2: "foot"}  # by hinge
AT_JOINT = 0.08  # m; a surface further from a joint guides the muscle along a shaft
TO_OUR_LEFT = np.array([[0, 0, 1], [-1, 0, 0], [0, 1, 0]])  # from OpenSim's forward, up and right
HEADER = ["muscle", "joint", *(f"{point}_{axis}_m" for point in "ab" for axis in "xyz"), "pulley_m"]


@dataclass(frozen=True)
class Cylinder:
    centre: FloatArray
    axis: FloatArray
    radius: float


def measured_routes(data: Path) -> list[list[str]]:
    """The table's rows. A line that stands for several muscles takes their mean, by force."""
    routes = _routes(ElementTree.parse(data / "anatomy" / "models" / "legs_LaiUhlrich2022.osim").getroot())
    rows = [HEADER]
    with TABLE.open(newline="") as file:
        for row in csv.DictReader(file):
            shares = source_terms(row["source"])
            for joint in OUR_JOINTS.values():
                if all(joint in routes[name] for name in shares):
                    parts = np.array([routes[name][joint] for name in shares])
                    mean = np.average(parts[:, 1:], 0, parts[:, 0] * list(shares.values()))
                    rows.append([row["muscle"], joint, *(f"{value:.4f}" for value in mean)])
    return rows


def _routes(model: Element) -> dict[str, dict[str, list[float]]]:
    """By muscle and our joint: the muscle's force, then the numbers of a row."""
    origins, centres = {BONES[0]: np.zeros(3)}, []
    for hinge, (parent, child) in zip(HINGES, pairwise(BONES), strict=True):
        in_parent, in_child = (_numbers(one, "translation") for one in model.iterfind(_frames_of(hinge)))
        centres.append(origins[parent] + in_parent)
        origins[child] = centres[-1] - in_child
    cylinders = {
        one.attrib["name"]: Cylinder(
            origins[bone] + _numbers(one, "translation"),
            _z_axis(one, "xyz_body_rotation"),
            _numbers(one, "radius")[0],
        )
        for bone in BONES
        for one in model.iterfind(f".//Body[@name='{bone}']//WrapCylinder")
    }
    subtalar = _z_axis(model.findall(_frames_of("subtalar_r"))[0], "orientation")
    routes: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for muscle in model.iterfind(".//Millard2012EquilibriumMuscle"):
        points = muscle.findall(".//PathPoint")
        bones = [point.findtext("socket_parent_frame", "").rpartition("/")[2] for point in points]
        path = [
            (BONES.index(bone), origins[bone] + _numbers(point, "location"))
            for bone, point in zip(bones, points, strict=True)
            if bone in BONES
        ]
        for (upper, start), (lower, end) in pairwise(path):
            for joint in range(upper, lower):
                if joint in OUR_JOINTS:
                    wraps = [cylinders[str(one.text)] for one in muscle.iterfind(".//wrap_object")]
                    ends = np.array([start, end]) - centres[joint]
                    if OUR_JOINTS[joint] == "foot":
                        ends = _with_leverage(ends, centres[joint + 1] - centres[joint], subtalar)
                    routes[muscle.attrib["name"]][OUR_JOINTS[joint]] = [
                        *_numbers(muscle, "max_isometric_force"),
                        *(ends @ TO_OUR_LEFT.T).flat,
                        max((_pulley(start, end, centres[joint], one) for one in wraps), default=0.0),
                    ]
    return routes


def _pulley(start: FloatArray, end: FloatArray, joint: FloatArray, cylinder: Cylinder) -> float:
    """How far from a joint the cylinder reaches, on the side on which the stretch passes."""
    if np.linalg.norm(np.cross(cylinder.centre - joint, cylinder.axis)) > AT_JOINT:
        return 0.0
    outward = unit(np.cross(cylinder.axis, end - start))
    outward *= np.sign((start - joint) @ outward)
    return float((cylinder.centre - joint) @ outward + cylinder.radius)


def _with_leverage(ends: FloatArray, centre: FloatArray, axis: FloatArray) -> FloatArray:
    """A stretch moved sideways until it rolls the foot about X as it does about the oblique subtalar axis."""
    along = ends[1] - ends[0]
    excess = np.cross(ends[0], along)[0] - np.cross(ends[0] - centre, along) @ axis
    return ends + np.array([0.0, 0.0, excess / along[1]])


def _z_axis(element: Element, tag: str) -> FloatArray:
    return Rotation.from_euler("XYZ", _numbers(element, tag)).as_matrix()[:, 2]


def _frames_of(hinge: str) -> str:
    return f".//*[@name='{hinge}']/frames/*"


def _numbers(element: Element, tag: str) -> FloatArray:
    return np.array(element.findtext(tag, "").split(), float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds anatomy/")
    rows = measured_routes(parser.parse_args().data)
    with ROUTES.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
