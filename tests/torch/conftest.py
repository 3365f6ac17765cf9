import pytest
import torch


@pytest.fixture(autouse=True)
def fresh_pytorch():
    torch.compiler.reset()
    torch.manual_seed(0)
