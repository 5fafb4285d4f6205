"""Every kernel goes through CuPy and NVRTC to machine code for real cards. No card is needed."""

import re
from pathlib import Path

import pytest

from rlmuscle.flesh.cycle import Cycle, frame_stages

cupy = pytest.importorskip(
    "cupy", reason="CuPy 14 needs NumPy 2, so it is only in the Python 3.13 environment"
)

KERNELS = sorted(
    {launch.kernel for stage in frame_stages(Cycle(passes=2), 2, coupled=True) for launch in stage},
    key=lambda kernel: kernel.__name__,
)


def build(kernel, architecture):
    """The kernel's PTX, and what the assembler said of it."""
    from cuda.bindings import nvrtc
    from cuda.pathfinder import find_nvidia_header_directory

    from rlmuscle.compute.cuda import translate

    source = translate(kernel)
    headers = Path(cupy.__file__).parent / "_core" / "include"
    folders = [headers, *(headers / "cupy" / "_cccl").iterdir(), find_nvidia_header_directory("cudart")]
    options = [*source.options, f"-arch={architecture}", "-default-device", "-ftz=true", "--ptxas-options=-v"]
    options += [f"-I{folder}" for folder in folders]
    _, program = nvrtc.nvrtcCreateProgram(source.code.encode(), b"kernel.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])

    def text(size, read):
        buffer = b" " * size(program)[1]
        read(program, buffer)
        return buffer.decode()

    log = text(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log
    return text(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX), log


@pytest.mark.parametrize("architecture", ["sm_89", "sm_90"])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.__name__)
def test_kernel_compiles_without_float64_or_spills(kernel, architecture):
    ptx, log = build(kernel, architecture)
    assert ".entry" in ptx
    assert ".f64" not in ptx
    assert re.findall(r"(\d+) bytes (?:stack frame|spill stores|spill loads)", log) == ["0", "0", "0"], log
