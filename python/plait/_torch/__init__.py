"""The PyTorch frontend. It is imported only when PyTorch is in use. See docs/pytorch.md."""
