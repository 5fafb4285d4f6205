"""Compiles one kernel source for the CPU or for CUDA, and launches it."""

from rlmuscle.compute.devices import Device, open_device

__all__ = ["Device", "open_device"]
