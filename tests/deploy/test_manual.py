import re
import runpy
import shlex

import onnx

from tests.deploy.test_weights import X, export, weights
from tests.harness import ROOT


def examples(language):
    text = (ROOT / "docs/deployment.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, flags=re.M | re.S)


def test_the_examples_run(plait, monkeypatch):
    monkeypatch.chdir(plait.folder)
    onnx.save(export(weights(0)), "model.onnx")
    onnx.save(export(weights(1)), "tuned.onnx")
    plait.write_arrays(X)
    for line in "".join(examples("sh")).splitlines():
        plait.succeed(*shlex.split(line)[1:])
    [program] = examples("python")
    (plait.folder / "example.py").write_text(program)
    models = runpy.run_path("example.py")
    assert (models["original"](X)[0] == models["model"](X)[0]).all()
    assert (models["tuned"](X)[0] != models["model"](X)[0]).all()
