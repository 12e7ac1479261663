"""Where torch runs."""

import logging
import re

import torch

from medleaf.errors import InputError
from medleaf.settings import Settings

log = logging.getLogger(__name__)


def prepare_device(settings: Settings) -> torch.device:
    """Apply the thread setting and return the device. `auto` is CUDA where torch can use it, and otherwise the CPU."""
    if settings.threads:
        torch.set_num_threads(settings.threads)
    if settings.device == "cpu" or (settings.device == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    device = torch.device("cuda" if settings.device == "auto" else settings.device)
    if not (problem := _gpu_problem(device)):
        return device
    if settings.device != "auto":
        raise InputError(f"MEDLEAF_DEVICE is {settings.device}, but {problem}")
    log.warning("Using the CPU: %s", problem)
    return torch.device("cpu")


def _gpu_problem(device: torch.device) -> str | None:
    """Why torch cannot use this GPU. `torch.cuda.is_available` is true even for one that it has no kernels for."""
    if not torch.cuda.is_available() or (device.index or 0) >= torch.cuda.device_count():
        return "torch finds no such GPU"
    major, minor = torch.cuda.get_device_capability(device)
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))  # None on ROCm.
    # A binary (sm) also runs on later GPUs of its major version, and PTX (compute) on all later GPUs.
    if not builds or any(
        (int(x), int(y)) <= (major, minor) and (kind == "compute" or int(x) == major) for kind, x, y in builds
    ):
        return None
    return (
        f"torch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(device)} "
        f"(compute capability {major}.{minor}); install a build of torch that supports it"
    )


def has_bfloat16(device: torch.device) -> bool:
    """Whether the processor itself multiplies bfloat16. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
