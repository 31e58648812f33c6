"""DA-Net: density-aware feature embedding (Guo et al., CVPR 2020). torch loads on first use."""

from .estimator import DANet
from .model import Model
from .settings import PRESETS, Settings

__all__ = ["PRESETS", "DANet", "Model", "Settings"]
