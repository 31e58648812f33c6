"""Whether work runs on the processor or on a GPU."""

import ctypes
import sys
from functools import cache

from .core.errors import InputError, check_choice
from .core.extras import require

DEVICES = ("auto", "cpu", "cuda")


def resolve(device: str, large: bool = True) -> str:
    """Turn a `device` option into the device to use.

    Parameters
    ----------
    device : {"auto", "cpu", "cuda"}
        `auto` takes a GPU if the job is large, and torch is installed and finds one.
    large : bool, default True
        Whether the job is large enough to repay starting a GPU.

    Returns
    -------
    {"cpu", "cuda"}

    Raises
    ------
    GraphclustError
        If `cuda` is asked for without torch, or without a GPU.

    Examples
    --------
    >>> from graphclust import devices
    >>> devices.resolve("auto", large=False)
    'cpu'
    """
    check_choice("device", device, DEVICES)
    if device == "cuda" and not require("torch", "danet", "device cuda").cuda.is_available():
        raise InputError("device cuda was asked for, but torch finds no CUDA GPU; use device cpu or auto")
    return "cuda" if device == "cuda" or (device == "auto" and large and _has_cuda()) else "cpu"


@cache
def _has_cuda() -> bool:
    """torch is imported only on a machine with NVIDIA's driver."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        import torch
    except (OSError, ImportError):
        return False
    return torch.cuda.is_available()
