"""Every kernel goes through CuPy and NVRTC to machine code for real cards. No card is needed."""

import re
from pathlib import Path

import pytest

from rlmuscle.flesh.cycle import Cycle, frame_stages

cupy = pytest.importorskip(
    "cupy", reason="CuPy 14 needs NumPy 2, so it is only in the Python 3.13 environment"
)

INCLUDE = re.compile(r"^#include .*$", re.MULTILINE)
KERNELS = sorted(
    {launch.kernel for stage in frame_stages(Cycle(passes=2), 2, coupled=True) for launch in stage},
    key=lambda kernel: kernel.__name__,
)


@pytest.fixture(scope="module")
def source():
    """All kernels as one file, so that CuPy's headers are parsed once, and the compiler's options."""
    from rlmuscle.compute.cuda import translate

    includes, bodies = {}, []
    for kernel in KERNELS:
        result = translate(kernel)
        includes |= dict.fromkeys(INCLUDE.findall(result.code))
        body = INCLUDE.sub("", result.code).replace(f" {result.func_name}(", f" run_{kernel.__name__}(")
        bodies.append(f"namespace of_{kernel.__name__} {{\n{body}\n}}")
    return "\n".join([*includes, *bodies]), result.options


def build(code, options, architecture):
    """The PTX, and what the assembler said of it."""
    from cuda.bindings import nvrtc
    from cuda.pathfinder import find_nvidia_header_directory

    headers = Path(cupy.__file__).parent / "_core" / "include"
    folders = [headers, *(headers / "cupy" / "_cccl").iterdir(), find_nvidia_header_directory("cudart")]
    options = [*options, f"-arch={architecture}", "-default-device", "-ftz=true", "--ptxas-options=-v"]
    options += [f"-I{folder}" for folder in folders]
    _, program = nvrtc.nvrtcCreateProgram(code.encode(), b"kernel.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])

    def text(size, read):
        buffer = b" " * size(program)[1]
        read(program, buffer)
        return buffer.decode()

    log = text(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log
    return text(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX), log


@pytest.mark.parametrize("architecture", ["sm_89", "sm_90"])
def test_kernels_compile_without_float64_or_spills(source, architecture):
    ptx, log = build(*source, architecture)
    entries = {entry.partition("(")[0].strip(): entry for entry in ptx.split(".entry")[1:]}
    assert set(entries) == {f"run_{kernel.__name__}" for kernel in KERNELS}
    assert [name for name, entry in entries.items() if ".f64" in entry] == []
    assert ".f64" not in ptx
    assert re.findall(r"(\d+) bytes (?:stack frame|spill stores|spill loads)", log) == ["0"] * 3 * len(
        KERNELS
    ), log
