"""Jobs survive the way from the host to the worker."""

import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from rlmuscle import records, wire
from rlmuscle.character import Animation, Armature, Character, Skin
from rlmuscle.errors import InputError
from rlmuscle.settings import Settings


@pytest.fixture
def job():
    armature = Armature(('hüfte "L"', "array0"), np.array([-1, 0]), np.eye(2, 3), np.ones((2, 3)))
    skin = Skin(np.eye(3, dtype=np.float32), np.array([[0, 1, 2]]), np.zeros((3, 1), int), np.ones((3, 1)))
    animation = Animation(23.976, np.tile(np.eye(4), (5, 2, 1, 1)))
    return wire.Job(Character(armature, skin), animation, Settings(quality="high", emg_weight=0.25), (1, 2))


def test_a_job_reads_back_as_it_was_written(job, tmp_path):
    records.write(tmp_path / wire.JOB, job)
    assert repr(records.read(tmp_path / wire.JOB, wire.Job)) == repr(job)


def test_another_version_is_refused(job, tmp_path, monkeypatch):
    records.write(tmp_path / wire.JOB, job)
    monkeypatch.setattr(records, "VERSION", records.VERSION + 1)
    with pytest.raises(InputError, match="different versions"):
        records.read(tmp_path / wire.JOB, wire.Job)


PLAIN = strategies.one_of(strategies.none(), strategies.integers(), strategies.floats(), strategies.text())
NESTED = strategies.recursive(
    PLAIN,
    lambda inner: (
        strategies.lists(inner)
        | strategies.tuples(inner, inner)
        | strategies.dictionaries(strategies.text(), inner)
    ),
    max_leaves=8,
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(NESTED)
def test_any_nest_of_values_reads_back_with_its_hash(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "record.npz"
    records.write(path, value)
    read = records.read(path, object)
    assert repr(read) == repr(value) and records.digest(read) == records.digest(value) != records.digest(
        [value]
    )


@pytest.mark.parametrize(
    ("module", "name"), [("builtins", "dict"), ("rlmuscle.records", "Path"), ("this", "s")]
)
def test_a_file_can_build_nothing_but_records(tmp_path, module, name):
    tree = {"version": records.VERSION, "arrays": [], "tree": ["record", module, name, {}]}
    with zipfile.ZipFile(tmp_path / "odd.zip", "w") as archive:
        archive.writestr("tree.json", json.dumps(tree))
        archive.writestr("arrays", b"")
    with pytest.raises(records.Unreadable, match="Cannot read"):
        records.read(tmp_path / "odd.zip", object)
