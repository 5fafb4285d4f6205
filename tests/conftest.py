"""Fixtures that all tests share. Engine tests run without bpy, so nothing here imports it."""

import os
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data_dir() -> Path:
    """Real characters, clips, anatomy and EMG. They lie beside the checkout, and CI requires them."""
    if not DATA.is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"the test data is not at {DATA}")
    return DATA
