"""As much of CuPy as the runner uses, on the CPU.

Streams only queue their work. A lazy card does it when the host waits for it; an eager one runs the first
stream as far ahead of the second as events allow. So a missing wait, on either side, gives wrong values.
"""

from collections import Counter, deque
from functools import partial
from types import SimpleNamespace

import numpy as np


class Card:
    def __init__(self, eager=False):
        self.eager, self.free_bytes = eager, np.inf
        self.streams, self.current, self.counts = [], [], Counter()
        self.jit = SimpleNamespace(
            rawkernel=lambda device=False: (lambda function: function) if device else self._kernel,
            blockIdx=SimpleNamespace(),
            threadIdx=SimpleNamespace(),
            _compile=SimpleNamespace(Result=None),
            _cuda_types=SimpleNamespace(Tuple=type("Tuple", (), {}), CArray=lambda *_: None),
        )

    def modules(self):
        runtime = SimpleNamespace(getDeviceProperties=lambda _: {"name": b"Stand-in"})
        cupy = SimpleNamespace(
            **{name: getattr(np, name) for name in ("sqrt", "absolute", "floor", "fmin", "fmax")},
            cuda=SimpleNamespace(Stream=partial(Stream, self), runtime=runtime, get_device_id=int),
            asarray=self._allocate,
            empty_like=lambda array: self._allocate(np.full_like(array.values, np.nan)),
            get_default_memory_pool=lambda: SimpleNamespace(
                free_all_blocks=partial(self.counts.update, ["releases"])
            ),
        )
        cupyx = SimpleNamespace(jit=self.jit, empty_pinned=lambda shape, kind: np.full(shape, np.nan, kind))
        return {"cupy": cupy, "cupyx": cupyx, "cupyx.jit": self.jit}

    def _allocate(self, values):
        self.free_bytes -= values.nbytes
        if self.free_bytes < 0:
            raise MemoryError(f"Out of memory allocating {values.nbytes:,} bytes.")
        return Array(self, values.copy())

    def _kernel(self, entry):
        def run(grid, block, arguments):
            for thread in range(grid[0] * block[0]):
                self.jit.blockIdx.x, self.jit.threadIdx.x = divmod(thread, block[0])
                entry(*(getattr(argument, "values", argument) for argument in arguments))

        def launch(grid, block, arguments):
            assert grid[0] > 0
            self.counts["kernel calls"] += 1
            self.current[-1].add(partial(run, grid, block, arguments))

        return launch


class Stream:
    def __init__(self, card, non_blocking):
        self.card, self.queue, self.added, self.captured = card, deque(), 0, None
        card.streams.append(self)

    def __enter__(self):
        self.card.current.append(self)

    def __exit__(self, *_):
        self.card.current.pop()

    def add(self, work):
        if self.captured is not None:
            return self.captured.append(work)
        self.queue.append(work)
        self.added += 1
        if self.card.eager and self is self.card.streams[0]:
            self.synchronize()

    def _reach(self, count):
        assert self.captured is None, "nothing may wait during a capture"
        while self.added - len(self.queue) < count:
            self.queue.popleft()()

    def synchronize(self):
        self._reach(self.added)

    def record(self):
        return SimpleNamespace(synchronize=partial(self._reach, self.added))

    def wait_event(self, event):
        self.add(event.synchronize)

    def begin_capture(self):
        self.captured = []

    def end_capture(self):
        kernels, self.captured = self.captured, None

        def launch(stream):
            self.card.counts["graph launches"] += 1
            stream.add(lambda: [kernel() for kernel in kernels])

        return SimpleNamespace(launch=launch, upload=lambda stream: None)


class Array:
    def __init__(self, card, values):
        self.card, self.values, self.shape, self.nbytes = card, values, values.shape, values.nbytes
        self.data = self

    def __len__(self):
        return len(self.values)

    def __getitem__(self, part):
        return Array(self.card, self.values[part])

    def set(self, source, stream):
        stream.add(partial(np.copyto, self.values, source, "no"))

    def copy_from_device_async(self, source, size, stream):
        assert size == self.nbytes
        self.set(source.values, stream)

    def take(self, indices):
        taken = np.empty(indices.shape, self.values.dtype)
        self.card.current[-1].add(partial(self.values.take, indices.values, out=taken))
        return Array(self.card, taken)

    def get(self, stream=None, out=None, blocking=True):
        stream, out = stream or self.card.current[-1], np.empty_like(self.values) if out is None else out
        self.card.counts["bytes back"] += self.nbytes
        stream.add(partial(np.copyto, out, self.values, "no"))
        if blocking:
            stream.synchronize()
        return out
