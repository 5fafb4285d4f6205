"""A stage runs once for each input, the flesh resumes, and no state of the disk changes a result."""

from itertools import islice

import numpy as np
import pytest

from rlmuscle.cache import Cache
from rlmuscle.results import Chunk
from rlmuscle.stages import Stages


class Flesh:
    """Ten frames, two a chunk, each of which depends on all before it."""

    def __init__(self):
        self.solved = []

    def __call__(self, after):
        state = after.state if after else np.ones(1)
        for first in range(after.first + 2 if after else 0, 10, 2):
            state = 3 * state + first
            self.solved.append(first)
            yield Chunk(first, np.full((2, 500, 3), state), np.zeros((2, 1, 3)), 0.0, 0, 0.0, state)


def played(cache, count=5):
    flesh = Flesh()
    return [chunk.skin[0, 0, 0] for chunk in islice(cache.chunks("inputs", flesh), count)], flesh.solved


WHOLE = [chunk.skin[0, 0, 0] for chunk in Flesh()(None)]


def test_a_stage_runs_again_only_for_other_inputs(tmp_path):
    def doubled(values):
        return 2 * values

    def run(values):
        stages = Stages(lambda *_: None, Cache(tmp_path))
        with stages.run("anatomy"):
            np.testing.assert_array_equal(stages.cached(doubled)(values), 2 * values)
        return stages.reused

    values = np.arange(6.0)
    inputs = (values, values.copy(), values.reshape(2, 3), values + 1e-12, values)
    assert [run(each) for each in inputs] == [[], ["anatomy"], [], [], ["anatomy"]]


def test_an_interrupted_flesh_goes_on_where_it_stopped(tmp_path):
    assert played(Cache(tmp_path), 2) == (WHOLE[:2], [0, 2])
    assert played(Cache(tmp_path)) == (WHOLE, [4, 6, 8])
    assert played(Cache(tmp_path)) == (WHOLE, [])


@pytest.mark.parametrize("name", ["0", "2", "4", "state"])
@pytest.mark.parametrize("damage", [lambda data: data[:-30], lambda data: b"", bytes.swapcase])
def test_damage_is_noticed_and_mended(tmp_path, name, damage):
    played(cache := Cache(tmp_path), 3)
    (path,) = cache.folder.glob(f"*-{name}.zip")
    path.write_bytes(damage(path.read_bytes()))
    assert played(cache)[0] == WHOLE and "damaged" in cache.warnings[0]
    assert played(Cache(tmp_path)) == (WHOLE, [])


def test_one_wrong_bit_is_noticed(tmp_path):
    played(cache := Cache(tmp_path))
    (path,) = cache.folder.glob("*-4.zip")
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    assert played(cache)[0] == WHOLE and cache.warnings


def test_a_cache_that_cannot_be_written_costs_only_a_warning(tmp_path):
    (tmp_path / "file").touch()
    cache = Cache(tmp_path / "file")
    assert played(cache)[0] == WHOLE
    assert len(cache.warnings) == 1


def test_the_cache_keeps_to_its_limit_and_clears_only_itself(tmp_path):
    (tmp_path / "theirs.zip").touch()
    for _ in range(3):
        cache = Cache(tmp_path, limit=60_000)
        assert played(cache)[0] == WHOLE
        assert 0 < cache.size() <= 60_000
    cache.clear()
    assert cache.size() == 0 and [path.name for path in tmp_path.iterdir()] == ["theirs.zip"]
