"""LVQ as a layer of a neural network, on any of PyTorch's devices."""

try:
    import torch  # noqa: F401
except ImportError as error:
    raise ImportError("lvqkit.torch and `device` need PyTorch: pip install 'lvqkit[torch]'") from error

from ._head import Head

__all__ = ["Head"]
