"""The CUDA runner's own control flow, against a stand-in for CuPy."""

import sys
from importlib.util import find_spec, module_from_spec

import numpy as np
import pytest

from rlmuscle import compute
from rlmuscle.compute import devices, open_device, threads
from rlmuscle.compute.primitives import load, store
from rlmuscle.compute.program import Launch, Program
from rlmuscle.errors import InputError
from rlmuscle.flesh.specimens import belly, block, play
from rlmuscle.flesh.tissue import Drive
from tests.cuda.stand_in import Card

ITEMS = 150  # more than one block, in two patches
INPUTS = np.random.default_rng(0).integers(0, 100, (6, ITEMS)).astype(np.float32)
SUMS = np.cumsum(INPUTS, axis=0)
MUSCLE = belly(block((6, 2, 2), (0.2, 0.04, 0.04)), bedded=True)


def accumulate(state, table, row, item, argument):
    at = table[row + 1] + item
    store(state, ITEMS + at, load(state, ITEMS + at) + load(state, at))


def export(state, table, row, item, factor):
    at = table[row + 1] + item
    store(state, 2 * ITEMS + at, factor * load(state, ITEMS + at))


PROGRAM = Program(
    np.zeros(3 * ITEMS, np.float32),
    np.array([[[100, 0, 0]], [[50, 100, 0]]], np.int32),
    [[Launch(accumulate, 0, 0)], [Launch(export, 0, 0, argument=3)]],
    inputs=slice(0, ITEMS),
    outputs=slice(2 * ITEMS, 3 * ITEMS),
    scratch_column=2,
    scratch_sizes=np.array([16, 16]),
    scratch_margin=16,
    blocks=np.zeros((2, 2), int),
)


@pytest.fixture
def card(monkeypatch):
    """A card behind a fresh copy of `rlmuscle.compute.cuda`."""
    card = Card()
    for name, module in card.modules().items():
        monkeypatch.setitem(sys.modules, name, module)
    spec = find_spec("rlmuscle.compute.cuda")
    cuda = module_from_spec(spec)
    spec.loader.exec_module(cuda)
    monkeypatch.setattr(compute, "cuda", cuda, raising=False)
    monkeypatch.setattr(devices, "find_spec", lambda name: spec)
    return card


def opened(choice):
    return open_device(choice, lambda device: device.load(PROGRAM))


@pytest.mark.parametrize("eager", [False, True])
def test_overlapped_frames_come_back_whole_and_in_order(card, eager):
    card.eager = eager
    runner = compute.cuda.CudaRunner(PROGRAM)
    outputs = [*runner.play(INPUTS[:4]), runner.run(INPUTS[4]), *runner.play(INPUTS[5:]), *runner.play([])]
    np.testing.assert_array_equal(outputs, 3 * SUMS)


def test_frame_is_one_graph_launch_and_the_next_starts_before_it_is_read(card):
    runner = opened("cuda").load(PROGRAM)
    card.counts.clear()
    assert [card.counts["graph launches"] for _ in runner.play(INPUTS)] == [2, 3, 4, 5, 6, 6]
    assert card.counts == {"graph launches": len(INPUTS), "bytes back": SUMS.nbytes}
    assert runner.nbytes == threads.card_bytes(PROGRAM)


def test_abandoned_play_leaves_the_runner_fit(card):
    runner = opened("cuda").load(PROGRAM)
    next(runner.play(INPUTS))
    np.testing.assert_array_equal(list(runner.play(INPUTS[2:])), 3 * SUMS[2:])


def test_only_the_values_asked_for_are_fetched(card, monkeypatch):
    monkeypatch.setattr(compute.cuda, "_READ_AT_ONCE", 4)
    runner, items = opened("cuda").load(PROGRAM), np.arange(0, ITEMS, 10).reshape(5, 3)
    list(runner.play(INPUTS))
    card.counts.clear()
    np.testing.assert_array_equal(runner.read(ITEMS + items), SUMS[-1, items])
    assert card.counts["bytes back"] == 4 * items.size
    np.testing.assert_array_equal(runner.read()[PROGRAM.outputs], 3 * SUMS[-1])


def test_auto_carries_on_with_the_cpu_when_the_model_fills_the_card(card):
    card.free_bytes = 2 * threads.card_bytes(PROGRAM)
    device = opened("auto")
    assert (device.kind, device.name, device.warnings) == ("cuda", "Stand-in", ())
    solved, expected = (play([MUSCLE], Drive(0.5), 2, device=one)[-1] for one in (device, devices.CPU))
    np.testing.assert_array_equal(solved.positions, expected.positions)
    assert device.kind == "cpu" and card.counts["releases"] == 1
    assert "card is full" in device.warnings[0] and "solved on the CPU" in device.warnings[0]
    assert not devices.CPU.warnings


def test_card_that_was_asked_for_is_refused_when_it_fills(card):
    device = opened("cuda")
    card.free_bytes = 0
    with pytest.raises(InputError, match=r"card is full .* lower the quality"):
        device.load(PROGRAM)
