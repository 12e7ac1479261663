"""A simulated GPU: tensors stay on the CPU, but report a CUDA device and follow CUDA's rules on mixing devices.

It checks the calls that Python code makes in this thread. It cannot check a backward pass, or CUDA's kernels.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode

from medleaf.runtime import device

_PROPERTIES = {"device": torch.device("cuda:0"), "is_cuda": True, "is_cpu": False}
_MAY_MIX = {"copy_", "data", "_has_compatible_shallow_copy_type"}


def describe_gpu(monkeypatch, capability=(9, 0), builds=("sm_90",)):
    """Have `torch.cuda` report one GPU, and a torch that was built for these architectures."""
    answers = {
        "is_available": True,
        "device_count": 1,
        "get_device_name": "Test GPU",
        "get_device_capability": capability,
        "get_arch_list": builds,
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)


@contextmanager
def simulated_gpu(monkeypatch):
    autocast, threads = torch.autocast, torch.get_num_threads()
    monkeypatch.setattr(device, "_gpu_problem", lambda _: None)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    monkeypatch.setattr(torch.backends.cudnn, "is_acceptable", lambda _: False)
    monkeypatch.setattr(torch, "autocast", lambda device_type, *args, **kwargs: autocast("cpu", *args, **kwargs))
    torch.set_num_threads(1)  # With more, batches would run in other threads, outside the mode.
    try:
        with _SimulatedGpu():
            yield
    finally:
        torch.set_num_threads(threads)


class _SimulatedGpu(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        name = func.__self__.__name__ if func.__name__ in ("__get__", "__set__") else func.__name__
        if func.__name__ == "__get__" and name in _PROPERTIES and _on_gpu(args[0]):
            return _PROPERTIES[name]
        if name in ("_parse_to", "device"):  # These only describe a device.
            return func(*args, **kwargs)

        inputs = list(_tensors([args, list(kwargs.values())]))
        target = kwargs.get("device")
        if target is not None:
            kwargs["device"] = "cpu"
        elif name == "cpu":
            target = "cpu"
        elif name == "to" and len(args) > 1 and not isinstance(args[1], torch.dtype):
            if isinstance(args[1], torch.Tensor):
                target = "cuda" if _on_gpu(args[1]) else "cpu"
            else:
                target, args = args[1], (args[0], "cpu", *args[2:])
        gpu = any(map(_on_gpu, inputs)) if target is None else torch.device(target).type == "cuda"

        if gpu and (kwargs.get("generator") or (name in ("numpy", "__array__") and not kwargs.get("force"))):
            raise RuntimeError(f"{name} needs the CPU, but the device is CUDA")
        if gpu and target is None and name not in _MAY_MIX and _mixes_devices(name, args, inputs):
            raise RuntimeError(f"{name} got tensors on both CUDA and the CPU")

        result = func(*args, **kwargs)
        if target is not None and inputs and result is inputs[0] and _on_gpu(result) != gpu:
            result = result.clone()
        for output in _tensors(result):
            if not any(_memory(output) is _memory(given) for given in inputs):
                _memory(output).on_gpu = gpu
        return result


def _mixes_devices(name, args, inputs):
    """Of a call with a CUDA input. CUDA accepts CPU scalars and CPU indices, and copies into a slice from anywhere."""
    if name in ("__getitem__", "__setitem__"):
        indices = list(_tensors(args[1]))
        if not _on_gpu(args[0]) and any(_on_gpu(index) and index.ndim for index in indices):
            return True
        inputs = [args[0], *_tensors(args[2:])] if indices and name == "__setitem__" else []
    return any(tensor.ndim and not _on_gpu(tensor) for tensor in inputs)


def _memory(tensor):
    """What carries the mark. A storage is shared by views and parameters; a sparse tensor has none."""
    return tensor.untyped_storage() if tensor.layout == torch.strided else tensor


def _on_gpu(tensor):
    return getattr(_memory(tensor), "on_gpu", False)


def _tensors(value):
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _tensors(part)
