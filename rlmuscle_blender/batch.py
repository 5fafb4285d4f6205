"""`rlmuscle batch`: many commands, each in a process of its own, here or on a Dask cluster. It needs no bpy.

A job that ends well leaves a receipt, named after all that its result depends on. A job with a receipt, whose
outputs are as it left them, is not run again.
"""

import hashlib
import io
import json
import os
import re
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path

from rlmuscle import records
from rlmuscle.cache import engine_digest
from rlmuscle.crowd.scene.scene_file import read_scene
from rlmuscle.errors import InputError
from rlmuscle.files import staged
from rlmuscle.tables import Table

from . import cli
from .engine import EngineError

MAX_JOBS = 10_000
COMMANDS = ("crowd", "bake", "export")
_OUTPUTS = ("output", "tracks", "export", "report", "activations")
_PLACEHOLDER = re.compile(r"\{(\w+)(\.stem)?\}")
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)


@dataclass(frozen=True)
class Job:
    """Its paths start at `folder`, which every worker must see under that name."""

    folder: str
    receipts: str
    arguments: tuple[str, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    def receipt(self) -> Path:
        key = records.digest(engine_digest(), self.arguments, self._hashes(self.inputs))
        return Path(self.folder, self.receipts, f"{key}.json")

    def contents(self) -> str:
        return json.dumps(self._hashes(self.outputs))

    def is_done(self) -> bool:
        return (receipt := self.receipt()).is_file() and receipt.read_bytes() == self.contents().encode()

    def _hashes(self, names: tuple[str, ...]) -> dict[str, str]:
        hashes = {}
        for name in names:
            if (path := Path(self.folder, name)).is_file():
                with path.open("rb") as file:
                    hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
        return hashes


def read_jobs(path: Path) -> list[Job]:
    """Each `[[job]]` gives one job for every combination of its lists."""
    top, jobs = Table.read(path), list[Job]()
    top.allow("job")
    parser, folder, written = cli.parser(), path.absolute().parent, set[Path]()
    for table in top.tables("job") or top.refuse(None, "it has no [[job]] table. Add one."):
        command = table.texts("command", '["crowd", "street.toml", "--tracks", "street.csv"]')
        if not command or command[0] not in COMMANDS or any("\0" in word for word in command):
            table.refuse(
                "command", f"a command is plain text, and starts with one of: {', '.join(COMMANDS)}."
            )
        names = list(dict.fromkeys(match[1] for word in command for match in _PLACEHOLDER.finditer(word)))
        table.allow("command", names)
        lists = [_values(table, name) for name in names]
        if len(jobs) + prod(map(len, lists)) > MAX_JOBS:
            table.refuse(None, f"the batch has over {MAX_JOBS:,} jobs. Split it.")
        for values in product(*lists):
            arguments = tuple(_filled(word, dict(zip(names, values, strict=True))) for word in command)
            said = io.StringIO()
            try:
                with redirect_stderr(said), redirect_stdout(io.StringIO()):
                    options = vars(parser.parse_args(arguments))
            except SystemExit:
                table.refuse("command", said.getvalue().strip() or "this command only prints its help.")
            files = [(key, str(each)) for key, value in options.items() for each in _paths(value)]
            outputs = [name for key, name in files if key in _OUTPUTS]
            for name in outputs:
                if (folder / name).resolve() in written:
                    table.refuse("command", f"two jobs write {name}. Put a {{placeholder}} in its name.")
                written.add((folder / name).resolve())
            inputs = [name for key, name in files if key not in _OUTPUTS]
            if (scene := folder / options.get("scene", "")).suffix.lower() == ".toml":
                inputs += [os.path.relpath(file, folder) for file in read_scene(scene)[1]]
            jobs.append(Job(str(folder), f"{path.stem}.done", arguments, tuple(inputs), tuple(outputs)))
    return jobs


def run_job(job: Job, receipt: str) -> str:
    """Run a job here, and return what went wrong, or "". `receipt` is the name that the sender found."""
    if not Path(job.folder).is_dir() or job.receipt().name != receipt:
        return f"A worker sees other files in {job.folder}, or has another rlmuscle. Give all the same."
    if job.is_done():
        return ""
    for path in (job.receipt(), *(Path(job.folder, name) for name in job.outputs)):
        path.parent.mkdir(parents=True, exist_ok=True)
    for _ in range(2):  # once more if it is killed
        ended = subprocess.run(
            [sys.executable, "-P", "-X", "utf8", "-m", __package__, *job.arguments],
            cwd=job.folder,
            env=os.environ | _ONE_THREAD,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if ended.returncode >= 0:
            break
    if ended.returncode:
        return ended.stderr.strip().rpartition("\n")[2] or f"It ended with status {ended.returncode}."
    with staged([path := job.receipt().with_name(receipt)]) as drafts:
        drafts[path].write_bytes(job.contents().encode())
    return ""


def run_batch(jobs: list[Job], executor: Executor) -> Iterator[tuple[Job, str | None]]:
    """Each job as it ends, with what went wrong: "" for nothing, and None if it was done before.

    A job that reads another's output waits for it.
    """

    def resolved(job: Job, names: tuple[str, ...]) -> set[Path]:
        return {Path(job.folder, name).resolve() for name in names}

    missing: set[Path] = set()
    while jobs:
        coming = missing.union(*(resolved(job, job.outputs) for job in jobs))
        waits = {job: resolved(job, job.inputs) & coming - resolved(job, job.outputs) for job in jobs}
        ready, jobs = [job for job in jobs if not waits[job]], [job for job in jobs if waits[job]]
        if not ready:
            yield from ((job, f"It needs {min(waits[job])}, which was not made.") for job in jobs)
            return
        futures = {}
        for job in ready:
            if job.is_done():
                yield job, None
            else:
                futures[executor.submit(run_job, job, job.receipt().name)] = job
        for future in as_completed(futures):
            error = "The cluster dropped it." if future.cancelled() else future.exception() or future.result()
            missing |= resolved(futures[future], futures[future].outputs if error else ())
            yield futures[future], str(error)


def batch(options: Namespace) -> None:
    jobs, failed, earlier = read_jobs(options.jobs), 0, 0
    with cluster(options.cluster) if options.cluster else local(options.processes) as executor:
        for count, (job, error) in enumerate(run_batch(jobs, executor), 1):
            failed, earlier = failed + bool(error), earlier + (error is None)
            if error is not None:
                outcome = f"failed. {error}" if error else "done"
                print(f"[{count}/{len(jobs)}] {' '.join(job.arguments)}: {outcome}", flush=True)
    if failed:
        raise EngineError(
            f"{failed} of {len(jobs)} jobs failed. Mend them, and run the batch again for those alone."
        )
    print(f"All {len(jobs)} jobs are done{f', {earlier} of them from an earlier run' if earlier else ''}.")


@contextmanager
def local(processes: int | None = None) -> Iterator[Executor]:
    executor = ThreadPoolExecutor(processes or min(os.cpu_count() or 1, 8))  # each waits for a job's process
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """Dask gives a lost worker's jobs to the others."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A cluster needs Dask. Install rlmuscle with its [cluster] extra.") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from error
    with client:
        yield client.get_executor(pure=False)


def _values(table: Table, name: str) -> list[str]:
    """A list, or `{ from = 1, to = 9 }`."""
    values = table.get(name, list | dict, "[1, 2, 3]")
    if isinstance(values, dict):
        span = table.table(name, "")
        span.allow("from", "to")
        first, last = (span.get(end, int, "1") for end in ("from", "to"))
        values = range(first, min(last, first + MAX_JOBS) + 1)
    if not values or not all(type(value) in (str, int, float) and "\0" not in str(value) for value in values):
        table.refuse(name, f"'{name}' must list some numbers or text.")
    return list(map(str, values))


def _filled(word: str, values: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda match: Path(values[match[1]]).stem if match[2] else values[match[1]], word)


def _paths(value: object) -> list[Path]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, Path)]
