"""Jobs survive the way from the host to the worker."""

import numpy as np
import pytest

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
    wire.write(tmp_path / wire.JOB, job)
    assert repr(wire.read(tmp_path / wire.JOB, wire.Job)) == repr(job)


def test_another_version_is_refused(job, tmp_path, monkeypatch):
    wire.write(tmp_path / wire.JOB, job)
    monkeypatch.setattr(records, "VERSION", records.VERSION + 1)
    with pytest.raises(InputError, match="different versions"):
        wire.read(tmp_path / wire.JOB, wire.Job)
