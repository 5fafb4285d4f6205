"""Rig mappings as files."""

from pathlib import Path

import pytest

from rlmuscle.errors import InputError
from rlmuscle.rig.presets import MAX_BYTES, read_preset, write_preset


def test_bone_names_come_back_as_they_were(tmp_path: Path) -> None:
    mapping = {"pelvis": '腰 "\\n" {0}', "neck": ""}
    write_preset(tmp_path / "rig.json", mapping)
    assert read_preset(tmp_path / "rig.json") == mapping


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"import bpy", "not a rig mapping"),
        (b"\x80\x04\xff", "not a rig mapping"),
        (b"[" * 50_000, "not a rig mapping"),
        (b'{"format": 1, "bones": {}}' + b" " * MAX_BYTES, "not a rig mapping"),
        (b'{"bones": {}}', "not a rig mapping"),
        (b'{"format": 1, "bones": {"pelvis": 3}}', "not a rig mapping"),
        (b'{"format": 1, "bones": {"tail": "Tail"}}', "segment 'tail'"),
        (b'{"format": 2}', "newer"),
    ],
    ids=range(8),
)
def test_other_files_are_refused(tmp_path: Path, content: bytes, message: str) -> None:
    (tmp_path / "rig.json").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_preset(tmp_path / "rig.json")
