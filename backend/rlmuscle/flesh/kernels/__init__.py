"""The solver's kernels: one source, compiled by `rlmuscle.compute` for the CPU and for CUDA."""
