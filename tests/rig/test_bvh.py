"""Reading BVH files as programs save them, and refusing damaged ones."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest

from rlmuscle.errors import InputError
from rlmuscle.rig import Clip, read_bvh

TEXT = """HIERARCHY
ROOT Base
{
  OFFSET 5 5 5
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Upper Link
  {
    OFFSET 0 10 0
    CHANNELS 3 Zrotation Xrotation Yrotation
    End Site
    {
      OFFSET 0 4 0
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.04
1 2 3 0 0 0 0 0 0
1 2 3 90 90 0 0 0 0.5
"""


def read(folder: Path, text: str) -> Clip:
    (folder / "clip.bvh").write_bytes(text.encode())
    return read_bvh(folder / "clip.bvh")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace("\n", " \n\n"),
        lambda text: re.sub(r"\n\s*\{", " {", text),
        lambda text: text.replace("End Site", "End site").replace("rotation", "Rotation"),
        lambda text: text.replace("Frames: 2", "Frames:1").replace("0.04", "4e-2").rstrip(),
    ],
)
def test_joints_land_where_the_channels_put_them(tmp_path: Path, save: Callable[[str], str]) -> None:
    clip = read(tmp_path, save(TEXT))
    assert (clip.names, clip.fps) == (("Base", "Upper Link"), 25)
    np.testing.assert_allclose(clip.poses()[0][:, 1], [(1, 12, 3), (1, 2, 13)], atol=1e-9)
    np.testing.assert_array_equal(clip.ends[1], (0, 4, 0))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (TEXT, "", "no HIERARCHY"),
        ("Frames: 2", "Frames: 900", "cut short, with 2 of the 900"),
        ("Frames: 2", "Frames: 99999999999999", "impossible value"),
        ("0.04", "0", "Frame Time of 0"),
        ("0.04", "0,04", "line 18 has '0,04'"),
        ("90 90", "90 nan", "line 20 has the impossible value nan"),
        ("90 90", "90", "line 20 has 8 values for 9 channels"),
        ("OFFSET 0 10 0", "OFFSET 0 10", "line 8"),
        ("OFFSET 0 10 0", "", "'Upper Link'.*no OFFSET"),
        ("CHANNELS 3", "CHANNELS 4", "line 9"),
        ("}\nMOTION", "MOTION", "closing brace"),
        ("ROOT Base", "ROOT Base\n" + "JOINT a\n" * 2000, "more than 1000 joints"),
    ],
    ids=lambda value: value[:20],
)
def test_damage_is_named(tmp_path: Path, old: str, new: str, message: str) -> None:
    with pytest.raises(InputError, match=f"clip.bvh.*{message}"):
        read(tmp_path, TEXT.replace(old, new))


def test_a_file_cut_anywhere_is_refused(tmp_path: Path) -> None:
    for length in range(TEXT.rindex(" ")):
        with pytest.raises(InputError):
            read(tmp_path, TEXT[:length])


def test_a_missing_file_is_named(tmp_path: Path) -> None:
    with pytest.raises(InputError, match=r"absent\.bvh"):
        read_bvh(tmp_path / "absent.bvh")
