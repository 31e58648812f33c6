"""The networks in torch, for a GPU. The same code runs on CPU tensors."""

import threading
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch

from .network import Network


class TensorNetwork(Network):
    """Each thread has a stream of its own, so that copies and products overlap with making features."""

    batch = 1 << 15

    def __init__(self, network: Network, device: str) -> None:
        super().__init__(network.layers)
        self.device, self.local = device, threading.local()
        self.tensors = [torch.tensor(layer, device=device) for layer in network.layers]

    def empty(self, rows: int, width: int) -> np.ndarray:
        return torch.empty((width, rows), dtype=torch.float32, pin_memory=self.device == "cuda").numpy()

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        with self._stream():
            values = torch.from_numpy(rows).to(self.device, torch.float32)
            for layer in self.tensors:
                values = torch.addmm(layer[-1], values, layer[:-1])
                if layer is not self.tensors[-1]:
                    values.relu_()
            return values.cpu().numpy()[:, 0]

    def _stream(self) -> AbstractContextManager:
        if self.device != "cuda":
            return nullcontext()
        if not hasattr(self.local, "stream"):
            self.local.stream = torch.cuda.Stream()
        return torch.cuda.stream(self.local.stream)
