"""The CUDA entry point and its scalar primitives, run by the CPU with the threads in shuffled order.

Kernels have no barriers inside them: a launch's end is the only one. So any order of a launch's threads
must give the same bits, and a thread that reads what another writes shows up as a difference.
"""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from rlmuscle.compute import Device, devices, open_device, primitives, threads
from rlmuscle.compute.binding import Binder
from rlmuscle.errors import InputError
from rlmuscle.flesh.contacts import find_contacts
from rlmuscle.flesh.specimens import belly, block, check_device, play
from rlmuscle.flesh.tissue import Drive


def load_within_bounds(state, address):
    assert address >= 0, "NumPy would wrap around, and a card would fault"
    return primitives.load(state, address)


class Rehearsal:
    def __init__(self, program, seed):
        self.program, self.state, self.random = program, program.state.copy(), np.random.default_rng(seed)

    def run(self, inputs):
        self.state[self.program.inputs] = inputs
        binder = Binder(lambda function: function, np, {primitives.load: load_within_bounds})
        jit = SimpleNamespace(blockIdx=SimpleNamespace(), threadIdx=SimpleNamespace())
        table = self.program.table.ravel().tolist()
        for launch in (launch for stage in self.program.stages for launch in stage):
            entry = binder.copy(threads.entry, jit=jit, kernel=launch.kernel)
            work = threads.work_list(self.program, launch).tolist()
            count = len(work) // 2
            for thread in self.random.permutation(threads.blocks(count) * threads.BLOCK):
                jit.blockIdx.x, jit.threadIdx.x = divmod(thread, threads.BLOCK)
                entry(self.state, table, work, count, launch.argument)
        return self.state[self.program.outputs].copy()


def test_shuffled_cuda_threads_agree_with_each_other_and_with_the_cpu():
    lower = belly(block((7, 3, 2), (0.1, 0.04, 0.02)), bedded=True)
    upper = belly(block((5, 2, 1), (0.1, 0.04, 0.01), place=(0, 0, 0.02)), bedded=False)
    tissues = [lower, upper]
    assert sum(len(tissue.vertices) for tissue in tissues) > threads.BLOCK
    contacts = find_contacts(tissues, reach=0.02, push=1e7, pull=1e6)
    run = partial(
        play, tissues, Drive(activation=0.8, slide_insertion=0.004), 1, contacts=contacts, substeps=3
    )
    (cpu,) = run()
    (first,), (second,) = (run(device=Device("cuda", "", partial(Rehearsal, seed=seed))) for seed in (1, 2))
    assert np.abs(cpu.shifts).max() > 0.002
    assert np.array_equal(first.positions, second.positions)
    np.testing.assert_allclose(first.positions, cpu.positions, atol=1e-6)
    np.testing.assert_allclose(first.volumes, cpu.volumes, atol=1e-4)


def test_check_rejects_a_device_that_gives_other_results():
    def skewed(program):
        runner = devices.CPU.load(program)
        return SimpleNamespace(run=lambda inputs: runner.run(inputs) * 1.01)

    check_device(devices.CPU)
    with pytest.raises(RuntimeError, match="mm off the CPU"):
        check_device(replace(devices.CPU, load=skewed))


def test_without_cupy_auto_takes_the_cpu_and_cuda_is_refused(monkeypatch):
    monkeypatch.setattr(devices, "find_spec", lambda name: None)
    assert open_device("auto", check_device) == devices.CPU
    with pytest.raises(InputError, match="CuPy"):
        open_device("cuda", check_device)
