"""The solver on small specimens whose behaviour is known."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from benchmarks import fibres
from benchmarks.workload import distances_mm, rms
from rlmuscle.compute.cpu import CpuRunner
from rlmuscle.compute.devices import CPU
from rlmuscle.flesh import lattice
from rlmuscle.flesh.cycle import Cycle, launches, v_cycle
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.kernels import transfer
from rlmuscle.flesh.posing import Timeline
from rlmuscle.flesh.solver import Solver
from rlmuscle.flesh.specimens import SKELETON, bar, belly, block, limb, play
from rlmuscle.flesh.tissue import DENSITY, Drive
from rlmuscle.skeleton import Motion

MUSCLE = belly(block((20, 6, 4), (0.25, 0.06, 0.04), taper=0.6), bedded=True)


def rising(frames, *levels):
    return Drive(activation=np.clip(np.arange(frames) / 4, 0, 1)[:, None] * levels)


def surfaces(tissues, values):
    return np.split(values, np.cumsum([len(lattice.surface(tissue.shape)) for tissue in tissues])[:-1])


def test_active_muscle_bulges_with_effort_and_keeps_its_volume():
    frames = [play([MUSCLE], rising(12, level), 12)[-1] for level in (0.0, 0.1, 0.4, 1.0)]
    heights = np.array([frame.shifts[:, 2].max() for frame in frames])
    assert heights[0] < 1e-6
    assert (np.diff(heights) > 0.001).all()
    assert all(abs(frame.volumes[0] - 1) < 0.01 and frame.inverted[0] == 0 for frame in frames)


def test_bar_follows_the_line_muscles_force_length_curve():
    assert fibres.error(bar(block((16, 3, 3), (0.2, 0.03, 0.03)), 1e6)) < 0.05


def test_slab_shears_under_its_weight_as_elasticity_says():
    """A wide layer stuck to a wall sags by density g t² / (2 modulus) at its free face."""
    thickness, slab = 0.02, bar(block((24, 24, 4), (0.4, 0.4, 0.02)), 0.0)
    slab.pins[:, :, 0] = 1e6
    slab = replace(slab, peak_stress=0.0, fleshy=0 * slab.fleshy)
    on_its_side = Motion.at_rest(SKELETON, 12, 24)
    on_its_side.rotation[:] = [[1, 0, 0], [0, 0, -1], [0, 1, 0]]
    timeline = Timeline(SKELETON, on_its_side, Drive(), 1, 10, gravity=1.0)
    solver = Solver([slab], CpuRunner, substeps=10, cycle=Cycle())
    frame = [solver.step(inputs) for inputs in timeline.pre_roll(24)][-1]
    middle = np.searchsorted(lattice.surface(slab.shape), lattice.numbering(slab.shape)[12, 12, -1])
    assert -frame.shifts[middle, 1] == pytest.approx(
        DENSITY * 9.81 * thickness**2 / (2 * slab.modulus), rel=0.05
    )


def test_cage_correction_vanishes_at_the_fine_equilibrium():
    """The fine level alone finds the equilibrium; the cages, asked to correct it, must find nothing to do."""
    motion = Motion.at_rest(SKELETON, 2, 24)
    inputs = Timeline(SKELETON, motion, Drive(activation=0.7), 1, 10, gravity=1.0).inputs(0, 1)[0]
    program = Solver([MUSCLE], CpuRunner, substeps=10, cycle=Cycle()).program
    fine_only = Solver([MUSCLE], CpuRunner, substeps=10, cycle=Cycle(levels=1, cycles=8)).program.stages
    steps = v_cycle(Cycle())
    descent = [launches(steps[: steps.index((transfer.prolong, 0)) + 1], 0)]

    def correction_after(frames):
        settled = CpuRunner(replace(program, stages=fine_only))
        for _ in range(frames):
            settled.run(inputs)
        probe = CpuRunner(replace(program, state=settled.state, stages=descent))
        probe.run(inputs)
        base, size = program.table[0, 0, [at.BASE, at.SIZE]]
        return np.abs(probe.state - settled.state)[base + at.POSITION * size :][: 3 * size].max()

    assert correction_after(1) > 5e-5
    assert correction_after(60) < 5e-7


def test_v_cycle_beats_one_level_at_three_times_the_sweeps():
    fine = belly(block((40, 12, 8), (0.25, 0.06, 0.04), taper=0.6), bedded=True)
    run = partial(play, [fine], rising(8, 1.0), 8)
    converged = run(cycle=Cycle(cycles=16))
    multigrid, single = (
        rms(distances_mm(run(cycle=c), converged)) for c in (Cycle(), Cycle(levels=1, cycles=3))
    )
    assert multigrid < single / 2


def test_result_is_the_same_at_any_thread_count():
    tissues, contacts = limb(2)
    devices = [replace(CPU, load=partial(CpuRunner, threads=threads)) for threads in (1, 3)]
    one, three = (play(tissues, rising(4, 0, 1, 0.5, 0), 4, device=d, contacts=contacts)[-1] for d in devices)
    assert np.array_equal(one.positions, three.positions)


def test_deep_muscle_lifts_muscle_and_fat_and_stays_out_of_the_bone():
    tissues, contacts = limb()
    frames = play(tissues, rising(24, 0, 1, 0, 0), 24, contacts=contacts)
    bone, deep, upper, fat = surfaces(tissues, frames[-1].positions)

    def middle(points):
        return points[(np.abs(points[:, 0] - 0.12) < 0.01) & (np.abs(points[:, 1]) < 0.01), 2]

    assert deep[:, 2].min() > bone[:, 2].max() - 0.001
    assert middle(upper).min() == pytest.approx(middle(deep).max(), abs=0.001)
    assert middle(fat).min() == pytest.approx(middle(upper).max(), abs=0.001)
    assert middle(fat).max() > tissues[3].vertices[:, 2].max() + 0.005
    assert np.abs(frames[-1].volumes - 1).max() < 0.01
    assert distances_mm(frames[-1:], frames[-2:-1]).max() < 0.1


def test_muscle_slides_between_its_neighbours_without_dragging_them():
    tissues, contacts = limb()
    slide = rising(12, 0, 0, 0.02, 0).activation
    frame = play(tissues, Drive(slide_origin=slide, slide_insertion=slide), 12, contacts=contacts)[-1]
    _, deep, upper, fat = surfaces(tissues, frame.shifts)
    np.testing.assert_allclose(upper[:, 0], 0.02, atol=2e-4)
    assert max(np.abs(deep).max(), np.abs(fat).max()) < 2e-4
