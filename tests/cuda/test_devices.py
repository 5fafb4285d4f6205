import pytest

from rlmuscle.compute import open_device
from rlmuscle.errors import InputError

pytest.importorskip("cupy")


def unfit(device):
    raise RuntimeError("out of memory")


def test_auto_carries_on_with_the_cpu_when_the_card_is_missing_or_unfit():
    device = open_device("auto", unfit)
    assert device.kind == "cpu"
    assert "CUDA cannot be used" in device.warnings[0]


def test_asking_for_a_missing_or_unfit_card_is_refused():
    with pytest.raises(InputError, match="set the device to cpu"):
        open_device("cuda", unfit)
