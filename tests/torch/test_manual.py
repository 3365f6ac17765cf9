import re
import runpy

import torch

from tests.harness import ROOT
from tests.torch.compiled import assert_near


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/pytorch.md").read_text()
    examples = re.findall(r"^```python\n(.*?)^```", page, flags=re.M | re.S)
    (tmp_path / "example.py").write_text("".join(examples))
    names, x = runpy.run_path("example.py"), torch.tensor([5.0, 6, 7])
    assert_near(names["lgamma"](x)[0], x.lgamma())
