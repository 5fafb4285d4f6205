"""Chooses where programs run."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec

from rlmuscle.compute.cpu import CpuRunner
from rlmuscle.compute.program import Program, Runner
from rlmuscle.errors import InputError


@dataclass
class Device:
    """A card that `auto` chose turns into the CPU, with a warning, once it fails to load a program."""

    kind: str  # cpu or cuda
    name: str
    load: Callable[[Program], Runner]
    warnings: tuple[str, ...] = ()


CPU = Device("cpu", "CPU", CpuRunner)


def open_device(choice: str, check: Callable[[Device], None]) -> Device:
    """The device for `auto`, `cpu` or `cuda`. `check` tries a card out, and raises if it is not fit."""
    if choice == "cpu":
        return CPU
    if find_spec("cupy") is None:
        if choice == "cuda":
            raise InputError("CUDA needs CuPy. Install the engine's cuda extra, or set the device to cpu.")
        return CPU
    try:
        from rlmuscle.compute import cuda

        card = Device("cuda", cuda.device_name(), cuda.CudaRunner)
        check(card)
    except Exception as error:  # drivers, NVRTC and CuPy each raise their own kinds
        return _cpu_instead(choice, error)

    def load(program: Program) -> Runner:
        try:
            return cuda.CudaRunner(program)
        except Exception as error:
            vars(card).update(vars(_cpu_instead(choice, error)))
        with suppress(Exception):  # a card that has failed may refuse even this
            cuda.release_memory()
        return card.load(program)

    card.load = load
    return card


def _cpu_instead(choice: str, error: Exception) -> Device:
    """The CPU, with a warning of why. Whoever asked for `cuda` is refused instead."""
    cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    if isinstance(error, MemoryError):
        problem, remedy = (
            f"The graphics card is full ({cause}).",
            "Free some of its memory, lower the quality",
        )
    else:
        problem, remedy = f"CUDA cannot be used ({cause}).", "Update the NVIDIA driver"
    if choice == "cuda":
        raise InputError(f"{problem} {remedy}, or set the device to cpu.") from error
    return replace(CPU, warnings=(f"{problem} The flesh was solved on the CPU.",))
