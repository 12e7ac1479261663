import os
import subprocess
import sys

import pytest
import torch

from medleaf.errors import InputError
from medleaf.runtime.device import prepare_device
from medleaf.settings import Settings
from tests.support.gpu import describe_gpu


def chosen(setting):
    return str(prepare_device(Settings(device=setting)))


@pytest.mark.parametrize(
    ("capability", "builds"),
    [
        ((7, 5), ["sm_75", "sm_80"]),
        ((8, 9), ["sm_75", "sm_86", "sm_90"]),
        ((9, 0), ["sm_90a"]),
        ((13, 0), ["sm_120", "compute_120"]),
        ((9, 4), ["gfx90a", "gfx942"]),
    ],
)
def test_a_gpu_that_torch_has_kernels_for_is_used(monkeypatch, capability, builds):
    describe_gpu(monkeypatch, capability, builds)
    assert [chosen(setting) for setting in ("auto", "cuda:0", "cpu")] == ["cuda", "cuda:0", "cpu"]
    with pytest.raises(InputError, match="cuda:1, but torch finds no such GPU"):
        chosen("cuda:1")


@pytest.mark.parametrize(
    ("capability", "builds"),
    [((6, 1), ["sm_75", "sm_120", "compute_120"]), ((7, 0), ["sm_75", "sm_80"]), ((12, 0), ["sm_75", "sm_90"])],
)
def test_any_other_gpu_is_passed_over_by_auto_and_refused_by_name(monkeypatch, caplog, capability, builds):
    describe_gpu(monkeypatch, capability, builds)
    reason = "no kernels for the Test GPU (compute capability {}.{})".format(*capability)
    assert chosen("auto") == "cpu"
    assert reason in caplog.text
    with pytest.raises(InputError) as refusal:
        chosen("cuda")
    assert reason in str(refusal.value)


def test_a_gpu_with_no_usable_driver_counts_as_none(monkeypatch, caplog):
    describe_gpu(monkeypatch)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert (chosen("auto"), caplog.text) == ("cpu", "")
    with pytest.raises(InputError, match="no such GPU"):
        chosen("cuda")


@pytest.mark.slow
def test_torch_is_imported_with_its_native_jit_off():
    program = (
        "from medleaf import Captioner; from torch._native.common_utils import check_native_jit_disabled as off;"
        "assert off()"
    )
    environment = {name: value for name, value in os.environ.items() if name != "TORCH_DISABLE_NATIVE_JIT"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
