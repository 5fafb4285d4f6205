"""The engine's set-up, with the zip's own pip, on small wheels from a folder or from a local server."""

import os
import shutil
import threading
import time
import zipfile
from collections import Counter
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import bpy
import psutil
import pytest

from rlmuscle import records
from rlmuscle.errors import InputError
from rlmuscle_blender import preferences, setup_operators
from rlmuscle_blender.engine import EngineError
from rlmuscle_blender.installer import Installation
from rlmuscle_blender.pip_output import explain
from rlmuscle_blender.steps import finish

CUPY = "class cuda:\n class runtime:\n  getDeviceProperties = lambda index: {'name': b'Card'}"


def write_wheel(folder, name, files, *metadata):
    info, path = f"{name}-1.dist-info", folder / f"{name}-1-py3-none-any.whl"
    files = files | {
        f"{info}/METADATA": "\n".join(["Metadata-Version: 2.1", f"Name: {name}", "Version: 1", *metadata]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
    }
    with zipfile.ZipFile(path, "w") as wheel:
        for member, content in files.items():
            wheel.writestr(member, content)
        wheel.writestr(f"{info}/RECORD", "".join(f"{member},,\n" for member in files))


def write_engine(bundle, pipeline="import mujoco"):
    files = {"rlmuscle/records.py": f"VERSION = {records.VERSION}", "rlmuscle/pipeline.py": pipeline}
    needs = ("mujoco", "torch", "cupy; extra == 'cuda'")
    write_wheel(bundle, "rlmuscle", files, "Provides-Extra: cuda", *(f"Requires-Dist: {n}" for n in needs))


@pytest.fixture(scope="module")
def bundle(dist, tmp_path_factory):
    """With pip unpacked under its wheel's name, so that it is compiled once."""
    folder = tmp_path_factory.mktemp("bundle") / "añadido [1]; #2"
    with zipfile.ZipFile(next(dist.glob("*.zip"))) as archive:
        (name,) = (name for name in archive.namelist() if name.startswith("wheels/pip-"))
        zipfile.ZipFile(archive.open(name)).extractall(folder / name.removeprefix("wheels/"))
    return folder


@pytest.fixture
def installation(bundle, tmp_path):
    write_engine(bundle)
    return Installation(tmp_path / "Zoë's 名前 & co", bundle)


@pytest.fixture
def wheels(tmp_path):
    folder = tmp_path / "roues à 100%"
    folder.mkdir()
    write_wheel(folder, "mujoco", {"mujoco.py": "", "ballast": bytes(1_000_000)})
    write_wheel(folder, "torch", {"torch.py": "__version__ = '1'", "ballast2": bytes(2_000_000)})
    write_wheel(folder, "cupy", {"cupy.py": CUPY})
    return folder


@pytest.fixture
def index(wheels, monkeypatch):
    """Serves the wheels as pip's only index. One that is in `stalled` stops halfway."""

    class Index(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.strip("/")
            server.asked[name.partition("-")[0], name.endswith(".whl")] += 1
            links = "".join(f'<a href="/{w.name}">{w.name}</a>' for w in wheels.glob(f"{name}-*"))
            body = (wheels / name).read_bytes() if name.endswith(".whl") else links.encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/zip" if name.endswith(".whl") else "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if name.startswith(server.stalled) and name.endswith(".whl"):
                self.wfile.write(body[: len(body) // 2])
                self.rfile.read()
            else:
                self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
        server.asked, server.stalled = Counter(), ()
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("PIP_TRUSTED_HOST", "127.0.0.1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def verdicts(findings):
    return {finding.name: finding.verdict for finding in findings}


def test_a_cancelled_download_resumes_and_an_update_needs_none(installation, index):
    index.stalled, seen = ("torch",), []
    with closing(installation.set_up(online=True, cuda="cuda")) as steps:
        for status in steps:
            seen.append(status)
            if index.asked["torch", True] and status.stage.startswith("Downloading"):
                break
            time.sleep(0.01)
    assert installation.state() == "interrupted"
    assert seen[-1].stage in ("Downloading: 1 MB", "Downloading: 2 MB")
    assert [status.fraction for status in seen] == sorted(status.fraction for status in seen)
    assert not psutil.Process().children()

    index.stalled = ()
    assert verdicts(finish(installation.set_up(online=True, cuda="cuda"))) == {"Engine": "ok", "CUDA": "ok"}
    assert installation.state() == "ready"
    assert (index.asked["mujoco", True], index.asked["torch", True]) == (1, 2)
    assert {path.name for path in installation.folder.iterdir()} == {"env", "engine.json", "setup.log"}

    index.asked.clear()
    write_engine(installation.bundle, "NEW = True")
    assert installation.state() == "outdated"
    finish(installation.set_up(online=False))
    assert installation.state() == "ready"
    assert next(installation.folder.rglob("pipeline.py")).read_text() == "NEW = True"
    assert not index.asked


def test_a_failed_set_up_keeps_what_it_has_downloaded(installation, index, wheels):
    write_wheel(wheels, "torch", {}, "Requires-Dist: sympy")
    with pytest.raises(EngineError, match="index has no sympy"):
        finish(installation.set_up(online=True))
    with pytest.raises(EngineError, match="sympy must be downloaded"):
        finish(installation.set_up(online=False))
    assert next(installation.folder.rglob("mujoco.py"))
    assert index.asked["mujoco", True] == 1


def test_a_folder_of_wheels_sets_up_offline_and_mends_damage(installation, wheels, index):
    (wheels / "cupy-1-py3-none-any.whl").unlink()
    engine, cuda = finish(installation.set_up(online=False, wheels=wheels, cuda="cuda"))
    assert (installation.state(), engine.verdict, cuda.verdict) == ("ready", "ok", "absent")
    assert "no wheel of cupy" in cuda.remedy

    next(installation.folder.rglob("torch.py")).unlink()
    assert verdicts(finish(installation.check()))["Engine"] == "broken"
    assert installation.state() == "damaged"
    finish(installation.set_up(online=True, wheels=wheels))
    assert installation.state() == "ready"
    assert not index.asked

    (installation.home / "notes.txt").touch()
    finish(installation.remove())
    assert [path.name for path in installation.home.iterdir()] == ["notes.txt"]


def test_a_missing_wheel_is_named_and_half_a_package_is_installed_again(installation, wheels, tmp_path):
    torch = shutil.move(wheels / "torch-1-py3-none-any.whl", tmp_path)
    with pytest.raises(EngineError, match=r"has no wheel of torch .* then resume"):
        finish(installation.set_up(online=False, wheels=wheels))
    with zipfile.ZipFile(shutil.move(torch, wheels)) as wheel:
        wheel.extract("torch-1.dist-info/METADATA", next(installation.folder.rglob("site-packages")))
    installation.python.unlink()
    installation.python.symlink_to(tmp_path / "an older Blender")
    assert verdicts(finish(installation.set_up(online=False, wheels=wheels)))["Engine"] == "ok"


def test_the_button_respects_online_access(installation, index, monkeypatch):
    monkeypatch.setattr(setup_operators, "installation", lambda: installation)
    assert not bpy.app.online_access
    with pytest.raises(RuntimeError, match="online access is off"):
        bpy.ops.rlmuscle.set_up_engine()
    assert not index.asked and not installation.home.exists()


def test_unusable_folders_are_refused(installation, wheels, tmp_path):
    with pytest.raises(InputError, match="no wheels in"):
        finish(installation.set_up(online=False, wheels=tmp_path))
    installation.home.touch()
    with pytest.raises(InputError, match="another Engine Folder"):
        finish(installation.set_up(online=False, wheels=wheels))


def test_simulating_without_an_engine_points_to_the_button(installation, monkeypatch):
    monkeypatch.setattr(preferences, "existing_python", lambda: None)
    monkeypatch.setattr(preferences, "installation", lambda: installation)
    with pytest.raises(InputError, match="Click Set Up Engine"):
        preferences.engine_python()


@pytest.mark.parametrize(
    ("output", "remedy"),
    [
        ("Could not install packages due to an OSError: [Errno 28] No space left on device", "Make room"),
        ("WARNING: Retrying (Retry(total=0))\nERROR: No matching distribution found for torch", "connection"),
        ("ERROR: No matching distribution found for torch>=2.11", "no torch>=2.11 for this machine"),
        ("OSError: [WinError 5] Access is denied", "Close other Blenders"),
        ("ERROR: something new", "something new"),
    ],
)
def test_pips_failures_get_a_remedy(output, remedy):
    assert remedy in explain(output, None, online=True)
