"""Chooses where programs run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec

from rlmuscle.compute.cpu import CpuRunner
from rlmuscle.compute.program import Program, Runner
from rlmuscle.errors import InputError


@dataclass(frozen=True)
class Device:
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
        cause = str(error).strip().partition("\n")[0]
        problem = f"CUDA cannot be used ({cause})."
        if choice == "cuda":
            raise InputError(f"{problem} Update the NVIDIA driver, or set the device to cpu.") from error
        return replace(CPU, warnings=(f"{problem} The flesh was solved on the CPU.",))
    return card
