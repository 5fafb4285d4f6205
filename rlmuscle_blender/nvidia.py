"""Asks the NVIDIA driver, if there is one, which CUDA the machine can run."""

import ctypes
import sys
from functools import cache

_CAPABILITY = (75, 76)  # the driver's numbers for a device's major and minor compute capability
_OLDEST_FOR_13 = (7, 5)  # CUDA 13 compiles for no earlier card


def _driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None


@cache
def cuda_extra() -> str | None:
    """The engine's extra for the first card, or None without a card and a driver for CUDA 12 or later."""
    driver = _driver()
    version, device, major, minor = (ctypes.c_int() for _ in range(4))
    if driver is None or driver.cuInit(0) or driver.cuDeviceGet(ctypes.pointer(device), 0):
        return None
    driver.cuDriverGetVersion(ctypes.pointer(version))
    for value, attribute in zip((major, minor), _CAPABILITY, strict=True):
        driver.cuDeviceGetAttribute(ctypes.pointer(value), attribute, device)
    if version.value >= 13_000 and (major.value, minor.value) >= _OLDEST_FOR_13:
        return "cuda13"
    return "cuda" if version.value >= 12_000 else None
