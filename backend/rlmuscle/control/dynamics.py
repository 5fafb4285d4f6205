"""Forward dynamics of a batch of muscle-driven bodies.

MuJoCo steps the skeleton under the muscles' torques, the reserves, the support and the forces that guide
the pelvis. A muscle resists stretch far too stiffly for an explicit step, so its force is taken at the
end-of-step velocity, from one linear solve. Paths are linearised about the animator's pose, which is
seldom a degree away, and ground forces act through that pose.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import mujoco
import numpy as np
from mujoco.batch import Batch

from rlmuscle import hill
from rlmuscle.arrays import FloatArray
from rlmuscle.control.allocation import allocate, pull, turn
from rlmuscle.control.axes import AXES, DOFS, DRIVEN
from rlmuscle.control.muscles import FIBRE_LIMITS, passive_force
from rlmuscle.control.prior import Prior, preference
from rlmuscle.control.rigid import STEP, differences
from rlmuscle.control.task import ArmLayout, Reference, Task, sharing_problem
from rlmuscle.skeleton import SEGMENTS

# Weak springs and dampers towards the animation steady toes and hands, and keep the spine from
# buckling. They count as reserve, as does whatever holds a joint on its leash.
_STIFFER = {"lumbar": 50.0, "thorax": 50.0, "neck": 8.0, "head": 8.0}
RESERVE_STIFFNESS = np.array([_STIFFER.get(SEGMENTS[joint], 4.0) for joint, _ in AXES], np.float32)  # N m/rad
RESERVE_DAMPING = 0.06 * RESERVE_STIFFNESS  # N m s/rad; both are for the model person
# Where muscles cannot give what is asked, the body first lags, and they may catch up. Reserves make up more
# of the shortfall as the lag grows, and all of it at this one.
PATIENCE = 0.15  # rad
AHEAD = np.array([0, 1, 2, 5])  # steps at which the controller sees the torque to come
LEASH = np.radians(25.0)
_KINEMATICS_AND_BIAS = mujoco.mjtStage.mjSTAGE_VEL.value
_DIAGONAL = np.arange(len(AXES))


@dataclass(frozen=True)
class Senses:
    """What the controller knows of each driven axis. Vectors are (batch, axes)."""

    error: FloatArray  # rad, from the body to the animation
    error_rate: FloatArray  # rad/s
    inertia: FloatArray  # (batch, axes, axes), kg m^2
    damping: FloatArray  # (batch, axes, axes), N m s / rad, of muscles and reserves
    wanted: FloatArray  # (AHEAD, batch, axes), N m of active torque
    present: FloatArray  # N m, that the present activations give
    strength: FloatArray  # N m, of all muscles about the axis
    effort: FloatArray  # their mean activation, by strength


@dataclass(frozen=True)
class Request:
    """What a controller asks of each driven axis."""

    torque: FloatArray  # (batch, axes), N m, of the active fibres
    leeway: FloatArray | float = (
        1.0  # factor on the torque that the optimiser may leave undone, to save effort
    )
    patience: float = 1.0  # factor on PATIENCE


@dataclass(frozen=True)
class Outcome:
    """One step."""

    activation: FloatArray  # (batch, muscles)
    muscle_torque: FloatArray  # (batch, axes), N m
    reserve: FloatArray  # (batch, axes), N m
    pelvis_force: FloatArray  # (batch, 3), N


class MuscleBodies:
    """Bodies with one atlas, each following its own task for the same number of steps."""

    def __init__(self, tasks: Sequence[Task], windows: Sequence[slice], emg_weights: FloatArray) -> None:
        self._models = [task.model for task in tasks]
        self._reference = Reference.side_by_side(
            [task.reference[window] for task, window in zip(tasks, windows, strict=True)]
        )
        self._layout = ArmLayout(tasks[0].muscles)
        self._max_force = np.array([task.muscles.max_force for task in tasks], np.float32)
        self._optimal = np.array([task.muscles.optimal_length for task in tasks], np.float32)
        self._freedom = np.array([task.muscles.freedom for task in tasks])
        self._emg_weights = emg_weights[:, None]
        size = np.array([[task.size] for task in tasks], np.float32)
        self._reserve_stiffness, self._reserve_damping = RESERVE_STIFFNESS * size, RESERVE_DAMPING * size

        model = self._models[0]
        self._mass_entries = (np.repeat(np.arange(DOFS), model.M_rownnz), model.M_colind)
        self._batch = Batch(model, len(tasks), nthread=1, persistent=True)
        self._batch.set_models(self._models)
        self._sparse_mass, self._bias = self._batch.bind("M"), self._batch.bind("qfrc_bias")
        self._batch.qpos, self._batch.qvel = self._reference.qpos[0], self._reference.qvel[0]
        self._batch.forward(stage=_KINEMATICS_AND_BIAS)

        self.time = 0
        self._load_step()
        torque = self._now.torque
        self.activation, self._price = self._excite(Request(torque), np.zeros_like(torque))
        self.senses = self._sense()

    @property
    def steps(self) -> int:
        """How many times `step` may be called."""
        return len(self._reference) - 1

    @property
    def qpos(self) -> FloatArray:
        return self._batch.qpos

    def step(self, request: Request) -> Outcome:
        """Ask the muscles for a torque, and move on by one step."""
        excitation, self._price = self._excite(request, self._price)
        shortfall = request.torque - turn(self._problem.gain, excitation)
        self.activation = hill.activate(self.activation, excitation, np.float32(STEP))
        outcome = self._move(shortfall, PATIENCE * request.patience)
        self.time += 1
        self._load_step()
        self.senses = self._sense()
        return outcome

    def total_by_axis(self, values: FloatArray) -> FloatArray:
        """Values of the muscles (batch, muscles), summed over those that turn each axis."""
        return turn(np.sign(self._leverage), values)

    def _excite(self, request: Request, price: FloatArray) -> tuple[FloatArray, FloatArray]:
        """`allocate`, above what the fingers need: other muscles must then steady the wrist against that."""
        least, gain, torque = self._now.least_excitation, self._problem.gain, request.torque
        problem = replace(self._problem, slack=self._problem.slack * request.leeway)
        if not least.any():
            return allocate(problem, torque, price)
        above = replace(problem, gain=gain * (1 - least)[:, None])
        share, price = allocate(above, torque - turn(gain, least), price)
        return least + (1 - least) * share, price

    def _load_step(self) -> None:
        """Everything that follows from the pose and velocity alone."""
        now = self._now = self._reference[self.time]
        self._arms = self._layout.matrices(now.arms)
        strength = self._arms * self._max_force[:, None]
        self._leverage = np.abs(strength)
        self._axis_strength = self._leverage.sum(axis=2) + np.float32(1e-3)
        preferred, freedom = preference(Prior(now.prior_target, now.prior_trust), self._emg_weights)
        self._problem = sharing_problem(
            strength, now.fibre_length, now.fibre_velocity, preferred, freedom * self._freedom
        )

        self._mass = np.zeros((len(self._models), DOFS, DOFS))
        rows, columns = self._mass_entries
        self._mass[:, rows, columns] = self._mass[:, columns, rows] = self._sparse_mass
        self._error = differences(self._models[0], self._batch.qpos, now.qpos)
        self._error_rate = (now.qvel - self._batch.qvel)[:, DRIVEN].astype(np.float32)

        stretch = pull(self._arms, self._error[:, DRIVEN].astype(np.float32)) / self._optimal
        length = np.clip(now.fibre_length + stretch, *FIBRE_LIMITS)
        self._active, self._passive = hill.active_force_length(length), passive_force(length)
        # The chord of the force-velocity curve from the animation's speed to the body's: unlike the
        # tangent, it cannot overshoot where the curve is flat.
        excess = pull(self._arms, self._error_rate) / self._optimal
        excess = np.copysign(np.maximum(np.abs(excess), np.float32(0.02)), excess)
        self._speed_factor = hill.force_velocity(now.fibre_velocity)
        self._speed_slope = (hill.force_velocity(now.fibre_velocity + excess) - self._speed_factor) / excess

    def _viscosity(self) -> FloatArray:
        """Tension (batch, muscles) gained for each m/s of stretch beyond the animation's."""
        return self._max_force / self._optimal * self.activation * self._active * self._speed_slope

    def _damping(self, viscosity: FloatArray) -> FloatArray:
        damping = (self._arms * viscosity[:, None]) @ self._arms.swapaxes(1, 2)
        damping[:, _DIAGONAL, _DIAGONAL] += self._reserve_damping + STEP * self._reserve_stiffness
        return damping

    def _sense(self) -> Senses:
        ahead = np.minimum(self.time + AHEAD, self.steps)
        return Senses(
            error=self._error[:, DRIVEN].astype(np.float32),
            error_rate=self._error_rate,
            inertia=self._mass[:, DRIVEN[:, None], DRIVEN].astype(np.float32),
            damping=self._damping(self._viscosity()),
            wanted=self._reference.torque[ahead],
            present=turn(self._problem.gain, self.activation),
            strength=self._axis_strength,
            effort=turn(self._leverage, self.activation) / self._axis_strength,
        )

    def _move(self, shortfall: FloatArray, patience: float) -> Outcome:
        error, inertia = self.senses.error, self.senses.inertia
        tension = self._max_force * (self.activation * self._active * self._speed_factor + self._passive)
        behind = np.sign(shortfall) * error / patience
        reserve = np.clip(behind, 0.0, 1.0) ** 2 * shortfall + self._reserve_stiffness * error

        # `needed` would give driven axes the animation's next velocity, and guided ones its next pose.
        catch_up = self._error / STEP
        catch_up[:, DRIVEN] = 0.0
        acceleration = (self._reference.qvel[self.time + 1] + catch_up - self._batch.qvel) / STEP
        needed = turn(self._mass, acceleration) + self._bias - self._now.support

        # (inertia / dt + damping) lag = the torque that is missing, where lag is the next error rate.
        viscosity = self._viscosity()
        missing = (needed[:, DRIVEN] - turn(self._arms, tension) - reserve).astype(np.float32)
        lag = np.linalg.solve(inertia / STEP + self._damping(viscosity), missing[..., None])[..., 0]
        lag = (np.clip(error + STEP * lag, -LEASH, LEASH) - error) / STEP

        muscle_torque = turn(self._arms, np.maximum(tension + viscosity * pull(self._arms, lag), 0.0))
        force = needed - turn(self._mass[:, :, DRIVEN], lag / STEP)
        # On a driven axis `force` is the muscles' torque, and all the rest is counted as reserve.
        self._batch.qfrc_applied = force + self._now.support
        self._batch.step(stage=_KINEMATICS_AND_BIAS)
        return Outcome(self.activation, muscle_torque, force[:, DRIVEN] - muscle_torque, force[:, :3])
