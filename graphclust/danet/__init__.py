"""DA-Net: density-aware feature embedding (Guo et al., CVPR 2020). It needs the extra `danet`.

In: vectors, and identities to train on. Out: refined vectors, their clusters, and a model file.
"""

from .estimator import DANet
from .model import Model
from .settings import PRESETS, Settings

__all__ = ["PRESETS", "DANet", "Model", "Settings"]
