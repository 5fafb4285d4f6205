"""The doctor names what is wrong and its remedy, and the driver decides which CUDA is set up."""

import sys
import venv
from types import SimpleNamespace

import pytest

from rlmuscle_blender import doctor, nvidia
from rlmuscle_blender.steps import finish
from tests.blender.scenes import run_python


def test_the_command_passes_a_sound_installation():
    run = run_python("-m", "rlmuscle_blender", "doctor")
    assert run.returncode == 0, run.stdout
    assert "Blender  ok" in run.stdout and "Engine   ok" in run.stdout


def test_a_missing_python_fails_the_examination(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("RLMUSCLE_PYTHON", str(tmp_path / "python"))
    assert not doctor.examine()
    said = capsys.readouterr().out
    assert "Engine   broken" in said and "Correct Engine Python" in said


def test_a_missing_engine_is_told_from_an_old_one(tmp_path):
    venv.create(tmp_path, symlinks=sys.platform != "win32")
    python = tmp_path / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    assert "install rlmuscle with its dependencies" in finish(doctor.check_engine(python)).remedy
    package = next(tmp_path.rglob("site-packages")) / "rlmuscle"
    package.mkdir()
    (package / "records.py").write_text("VERSION = 0")
    assert "the wheel that came with this add-on" in finish(doctor.check_engine(python)).remedy


@pytest.mark.parametrize(
    ("version", "capability", "extra"),
    [
        (13_020, (8, 9), "cuda13"),
        (13_000, (6, 1), "cuda"),
        (12_040, (8, 6), "cuda"),
        (11_080, (8, 6), None),
        (13_000, None, None),
    ],
)
def test_cuda_suits_the_driver_and_the_card(monkeypatch, version, capability, extra):
    driver = SimpleNamespace(
        cuInit=lambda flags: 0 if capability else 100,
        cuDeviceGet=lambda answer, index: 0,
        cuDriverGetVersion=lambda answer: answer.__setitem__(0, version),
        cuDeviceGetAttribute=lambda answer, which, device: answer.__setitem__(0, capability[which - 75]),
    )
    monkeypatch.setattr(nvidia, "_driver", lambda: driver)
    assert nvidia.cuda_extra.__wrapped__() == extra
