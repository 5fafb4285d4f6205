"""Sets up the engine in a folder of its own, with Blender's Python and the pip that the zip carries.

pip's own configuration says where packages come from. Every step may be cut short and run again.
"""

import hashlib
import json
import os
import shutil
import sys
import sysconfig
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from rlmuscle.errors import InputError
from rlmuscle.files import staged

from .doctor import Finding, check_all, check_cuda, check_engine
from .engine import EngineError
from .pip_output import Progress, explain
from .programs import last_line, run_python
from .steps import Status, Steps

BUNDLE = Path(__file__).parent / "wheels"  # the engine's and pip's; only the zip has them
FORMAT = 1  # of the record in the engine's folder
# Runs pip from its wheel, with --no-clean also sparing the downloads. The zip's pip is pinned for that.
_PIP = """
import sys
sys.path.insert(0, sys.argv.pop(1))
from pip._internal.cli import main, req_command
req_command.KEEPABLE_TEMPDIR_TYPES.append("unpack")
sys.exit(main.main())
"""

State = Literal["absent", "interrupted", "outdated", "damaged", "ready"]


class Size(NamedTuple):
    """Roughly, in bytes, from the default package index."""

    download: int
    disk: int


_MB = 1_000_000
# Linux's torch brings the CUDA 13 libraries, whether or not there is a card.
_ENGINE_SIZE = Size(3400 * _MB, 6600 * _MB) if sys.platform == "linux" else Size(400 * _MB, 1400 * _MB)
_CUDA_SIZE = Size(200 * _MB, 400 * _MB)


def expected_size(cuda: bool) -> Size:
    return Size(*(engine + cuda * more for engine, more in zip(_ENGINE_SIZE, _CUDA_SIZE, strict=True)))


def default_home() -> Path:
    """The user's own place for program data, which outlasts Blender's versions."""
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local", "RLMuscle")
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support" / "RLMuscle"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share", "rlmuscle")


@dataclass(frozen=True)
class Installation:
    """The engine under `home`. It touches nothing there but its own folder."""

    home: Path
    bundle: Path = BUNDLE

    @property
    def folder(self) -> Path:
        return self.home / f"engine-{sysconfig.get_python_version()}"

    @property
    def python(self) -> Path:
        return self._path("scripts") / ("python.exe" if sys.platform == "win32" else "python")

    @property
    def log(self) -> Path:
        return self.folder / "setup.log"

    @property
    def _scratch(self) -> Path:
        """pip's temporary folder, in which its downloads outlast a failure."""
        return self.folder / "scratch"

    def state(self) -> State:
        """Quick enough for a panel to ask as it draws."""
        record = self._record()
        if record.get("damaged"):
            return "damaged"
        if "wheel" not in record:
            return "interrupted" if self.log.exists() else "absent"
        runs = self.python.exists() and Path(str(record.get("base"))).exists()  # Blender may have moved
        wheel = next(self.bundle.glob("rlmuscle-*.whl"), None)
        return "ready" if runs and (wheel is None or record["wheel"] == _digest(wheel)) else "outdated"

    def set_up(
        self, *, online: bool, wheels: Path | None = None, cuda: str | None = None
    ) -> Steps[list[Finding]]:
        """Install or update the engine, and then its extra `cuda`, without which it still works.

        With a folder of `wheels`, or unless `online`, nothing is downloaded.
        """
        engine = self._wheel("rlmuscle")
        if wheels and not any(wheels.glob("*.whl")):
            raise InputError(f"There are no wheels in {wheels}. Choose another Wheel Folder, or clear it.")
        if not (online or wheels or self.log.exists()):
            raise InputError("Blender's online access is off. Allow it, or choose a Wheel Folder.")
        yield from self._prepare()

        def install(
            *arguments: str, span: tuple[float, float], size: Size = _ENGINE_SIZE
        ) -> Steps[str | None]:
            progress = Progress(size.download, self._path("purelib"), span)
            return self._install(arguments, progress, wheels, online)

        local = f"./{engine.name}"  # pip parses a requirement, so the user's path stays out of it
        problem = None
        if downloads := self._downloads():  # pip prefers the index to a folder, so they go in first
            yield from install("--no-deps", "--no-index", *downloads, span=(0.01, 0.02))
        yield from self._delete(self._scratch, status=Status("Finding the packages", 0.02))
        if any(
            self._path("purelib").glob("rlmuscle-*.dist-info")
        ):  # perhaps another build of the same version
            problem = yield from install("--force-reinstall", "--no-deps", local, span=(0.02, 0.04))
        problem = problem or (yield from install(local, span=(0.04, 0.75 if cuda else 0.9)))
        if problem:
            raise EngineError(f"{problem}, then resume. The log is {self.log}.")
        no_cuda = cuda and (yield from install(f"{local}[{cuda}]", size=_CUDA_SIZE, span=(0.75, 0.9)))

        found = yield from check_engine(self.python, 0.9)
        if found.verdict != "ok":
            self._write(damaged=True)
            raise EngineError(f"The engine does not start ({found.detail}). {found.remedy}")
        self._write(wheel=_digest(engine), base=sys.executable)
        yield from self._delete(self._scratch, status=Status("Tidying up", 0.96))
        if no_cuda:
            return [found, Finding("CUDA", "absent", "The flesh is solved on the CPU", f"{no_cuda}.")]
        return [found, (yield from check_cuda(self.python, 0.98))]

    def check(self) -> Steps[list[Finding]]:
        """Try the engine. One that does not start is built afresh by the next set-up."""
        if self.state() != "ready":
            return [Finding("Engine", "broken", f"It is {self.state()}", "Click the button above.")]
        findings = yield from check_all(self.python)
        if findings[0].verdict != "ok":
            self._write(damaged=True)
        return findings

    def remove(self) -> Steps[list[Finding]]:
        if self.state() != "absent":
            self._write(damaged=True)
            yield from self._delete(
                *(path for path in self.folder.iterdir() if path.is_dir()), status=Status("Removing", 0.5)
            )
            shutil.rmtree(self.folder)
        return []

    def _prepare(self) -> Steps[None]:
        """An environment that runs, and holds no half of a package."""
        afresh = ["--clear"] if self.state() == "damaged" else []
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self.log.write_bytes(b"")
        except OSError as error:
            raise InputError(
                f"Cannot write in {self.folder}: {error.strerror}. Choose another Engine Folder."
            ) from error
        self._write(damaged=bool(afresh))
        for link in self.python.parent.glob("python*"):  # venv would leave those to a Blender that is gone
            link.unlink()
        arguments = ["-I", "-m", "venv", "--without-pip", *afresh, str(self.folder / "env")]
        status = Status("Making the environment", 0.0)
        made, said = yield from run_python(Path(sys.executable), arguments, self.log, lambda lines: status)
        if not made:
            raise EngineError(
                f"Blender's Python cannot make an environment ({last_line(said)}). Choose another Engine "
                "Folder, or name an existing environment in Engine Python."
            )
        self._write()
        for record in self._path("purelib").glob("*.dist-info"):
            if not (record / "INSTALLER").exists():  # pip writes that after the package's files
                shutil.rmtree(record)

    def _install(
        self, arguments: tuple[str, ...], progress: Progress, wheels: Path | None, online: bool
    ) -> Steps[str | None]:
        """What went wrong, if anything."""
        self._scratch.mkdir(exist_ok=True)
        variables = {"TMPDIR": str(self._scratch)}
        options = ["--no-input", "--no-user", "--no-compile", "--no-warn-script-location"]
        options += ["--disable-pip-version-check", "--only-binary=:all:", "--progress-bar=raw"]
        options += ["--no-cache-dir", "--no-clean"]  # its cache works only with some servers
        if wheels or not online:  # pip's configuration could name a server
            variables["PIP_CONFIG_FILE"] = os.devnull
            options += ["--isolated", "--no-index", *(["--find-links", str(wheels)] if wheels else [])]
        command = ["-I", "-c", _PIP, str(self._wheel("pip")), "install", *options, *arguments]
        passed, said = yield from run_python(
            self.python, command, self.log, progress, folder=self.bundle, variables=variables
        )
        return None if passed else explain(said, wheels, online)

    def _downloads(self) -> list[str]:
        """The whole wheels that an earlier try fetched, the last of each package."""
        files = sorted(self._scratch.glob("pip-unpack-*/*.whl"), key=lambda path: path.stat().st_mtime_ns)
        return list({f.name.partition("-")[0]: f.as_uri() for f in files if zipfile.is_zipfile(f)}.values())

    def _delete(self, *folders: Path, status: Status) -> Steps[None]:
        """In another process, as gigabytes take seconds."""
        code = "import shutil, sys\nfor folder in sys.argv[1:]: shutil.rmtree(folder, ignore_errors=True)"
        yield from run_python(Path(sys.executable), ["-I", "-c", code, *folders], self.log, lambda _: status)

    def _wheel(self, name: str) -> Path:
        wheel = next(self.bundle.glob(f"{name}-*.whl"), None)
        if wheel is None:
            raise InputError("This add-on carries no engine. Install it from its zip, or set Engine Python.")
        return wheel

    def _path(self, name: str) -> Path:
        base = str(self.folder / "env")
        return Path(sysconfig.get_path(name, "venv", {"base": base, "platbase": base}))

    def _record(self) -> dict[str, object]:
        try:
            record = json.loads((self.folder / "engine.json").read_bytes())
        except (OSError, ValueError):
            return {}
        return record if isinstance(record, dict) and record.get("format") == FORMAT else {}

    def _write(self, **record: object) -> None:
        path = self.folder / "engine.json"
        with staged([path]) as drafts:
            drafts[path].write_text(json.dumps({"format": FORMAT, **record}), encoding="utf-8")


def _digest(wheel: Path) -> str:
    return _hashed(wheel, wheel.stat().st_mtime_ns)


@cache
def _hashed(path: Path, changed: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
