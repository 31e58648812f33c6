"""Whether work runs on the processor or on a GPU."""

import ctypes
import sys
from functools import cache

from .core.errors import InputError, check_choice

DEVICES = ("auto", "cpu", "cuda")


def resolve(device: str, large: bool = True) -> str:
    """cpu or cuda. `auto` takes a GPU, if there is one, for a job `large` enough to repay starting it."""
    check_choice("device", device, DEVICES)
    if device == "cuda" and not _has_cuda():
        raise InputError("device cuda was asked for, but torch finds no CUDA GPU; use device cpu or auto")
    return "cuda" if device == "cuda" or (device == "auto" and large and _has_cuda()) else "cpu"


@cache
def _has_cuda() -> bool:
    """torch is imported only on a machine with NVIDIA's driver."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
