"""Where torch runs."""

import torch

from medleaf.errors import InputError
from medleaf.settings import Settings


def prepare_device(settings: Settings) -> torch.device:
    """Apply the thread setting and return the device: CUDA where there is one, unless the settings name another."""
    if settings.threads:
        torch.set_num_threads(settings.threads)
    if settings.device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(settings.device)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"MEDLEAF_DEVICE is {settings.device}, but torch finds no such GPU")
    return device


def has_bfloat16(device: torch.device) -> bool:
    """Whether the processor itself multiplies bfloat16. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
