"""The names by which an animator picks muscles. This module needs only NumPy."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from importlib.resources import files

import numpy as np

from rlmuscle.arrays import BoolArray
from rlmuscle.errors import InputError

ALL = "all"
OWN = "own"  # the region of the user's own muscles
GROUPS = {  # each with the first words of its members' names
    "quadriceps": ("rectus_femoris", "vastus"),
    "hamstrings": ("biceps_femoris", "semitendinosus", "semimembranosus"),
    "calf": ("gastrocnemius", "soleus", "plantaris"),
    "glutes": ("gluteus",),
    "adductors": ("adductor", "pectineus"),
    "abdominals": ("rectus_abdominis", "external_oblique", "internal_oblique"),
    "pectorals": ("pectoralis",),
    "serratus": ("serratus",),
    "trapezius": ("trapezius",),
    "latissimus": ("latissimus",),
    "erectors": ("iliocostalis", "longissimus_thoracis", "spinalis"),
    "deltoid": ("deltoid",),
    "rotator_cuff": ("supraspinatus", "infraspinatus", "subscapularis", "teres_minor"),
    "biceps": ("biceps_brachii",),
    "triceps": ("triceps_brachii",),
    "wrist_flexors": ("flexor_carpi", "palmaris"),
    "wrist_extensors": ("extensor_carpi",),
}


@cache
def atlas_regions() -> Mapping[str, str]:
    """The region of each of the atlas's muscles, left and right."""
    with files("rlmuscle").joinpath("anatomy", "atlas.npz").open("rb") as file, np.load(file) as atlas:
        rights = zip(atlas["names"].tolist(), atlas["regions"].tolist(), strict=True)
        return {f"{split_side(name)[0]}.{side}": region for name, region in rights for side in "LR"}


@cache
def split_side(name: str) -> tuple[str, str]:
    """A name without its side, and "L", "R" or ""."""
    found = re.fullmatch(r"(.+)[._ -]([LR])", name, re.IGNORECASE)
    return (found[1], found[2].upper()) if found else (name, "")


def members(name: str, regions: Mapping[str, str]) -> BoolArray:
    """Which of the muscles, given with their regions, one name stands for.

    It may be a muscle, `ALL`, a region, a group, or the first words of muscles' names, in that order of
    preference. It means both sides, unless it ends in one.
    """
    if name in regions:
        return np.array([muscle == name for muscle in regions])
    base, side = split_side(name)
    muscles = [(*split_side(muscle), region) for muscle, region in regions.items()]
    starts = tuple(f"{words}_" for words in GROUPS.get(base, (base,)))
    for matches in (
        [base == muscle for muscle, _, _ in muscles],
        [base in (ALL, region) for _, _, region in muscles],
        [f"{muscle}_".startswith(starts) for muscle, _, _ in muscles],
    ):
        if any(matches):
            break
    return np.array(matches, bool) & np.array([side in ("", its) for _, its, _ in muscles], bool)


def chosen(names: str, regions: Mapping[str, str]) -> BoolArray:
    """The `members` of one name, or of several between commas. A name that stands for nothing is refused."""
    if (whole := members(names, regions)).any():  # an own muscle's name may hold a comma
        return whole
    for name in [part.strip() for part in names.split(",") if part.strip()] or [names]:
        if not (found := members(name, regions)).any():
            known = {*regions.values(), *(split_side(muscle)[0] for muscle in regions)}
            known |= {group for group in GROUPS if members(group, regions).any()}
            near = get_close_matches(name, sorted(known)) or list(dict.fromkeys(regions.values()))
            raise InputError(f"No muscle, group or region is called {name!r}. Try: {', '.join(near)}.")
        whole |= found
    return whole
