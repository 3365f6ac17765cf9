"""Drives the command-line tool, and compares arrays."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Backend:
    """A way to run models: a build of the tool, and the options that it compiles with."""

    binary: Path
    options: tuple[str, ...] = ()


GPU_TOOL = "tools/plait" if os.getenv("PLAIT_REAL_GPU") else "tests/gpu/plait-emulated"
BACKENDS = {
    "reference": Backend(ROOT / "bazel-bin/tools/plait", ("--reference",)),
    "cpu": Backend(ROOT / "bazel-bin/tools/plait"),
    "gpu": Backend(ROOT / "bazel-bin" / GPU_TOOL, ("--target", "cuda")),
}
COMPILING_BACKENDS = [name for name in BACKENDS if name != "reference"]


@dataclass(frozen=True)
class Tool:
    """The tool, working in a folder of its own."""

    backend: Backend
    folder: Path

    def call(self, *arguments, **popen):
        command = [self.backend.binary, *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **popen)

    def succeed(self, *arguments):
        """Returns what it printed."""
        result = self.call(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def fail(self, *arguments, status=1, **popen):
        """Returns the error message, after checking that no file was left behind."""
        before = set(self.folder.iterdir())
        result = self.call(*arguments, **popen)
        assert result.returncode == status, result.stderr
        assert set(self.folder.iterdir()) == before
        return result.stderr

    def write_model(self, model, opset=21):
        """The path of a model that is a path, a ModelProto, or a graph in ONNX's text syntax."""
        if isinstance(model, Path):
            return model
        if isinstance(model, str):
            model = onnx.parser.parse_model(
                f'<ir_version: 10, opset_import: ["": {opset}]> graph {model}'
            )
        onnx.save(model, self.folder / "model.onnx")
        return self.folder / "model.onnx"

    def write_arrays(self, arrays, name="inputs.npz"):
        np.savez(self.folder / name, **arrays)
        return self.folder / name

    def compile(self, model, *options):
        output = self.folder / "model.plait"
        source = self.write_model(model)
        self.succeed("compile", source, "-o", output, *self.backend.options, *options)
        return output

    def run(self, model, inputs, *options):
        """The outputs, by name, of a model as `write_model` takes it or of a compiled file."""
        path = self.write_model(model)
        if path.suffix != ".plait":
            options = (*self.backend.options, *options)
        self.succeed("run", path, "-i", self.write_arrays(inputs), "-o", "outputs.npz", *options)
        return load_arrays(self.folder / "outputs.npz")


def load_arrays(path):
    with np.load(path) as arrays:
        return {k: a.view(ml_dtypes.bfloat16) if a.dtype == "V2" else a for k, a in arrays.items()}


def assert_close(outputs, expected, rtol=1e-3, atol=1e-4):
    """Element by element. Types, integers, NaNs and infinities must be the same."""
    assert outputs.keys() == expected.keys()
    for name, want in expected.items():
        if want.dtype.kind in "biu":
            np.testing.assert_array_equal(outputs[name], want, err_msg=name, strict=True)
        else:
            np.testing.assert_allclose(outputs[name], want, rtol, atol, err_msg=name, strict=True)


def assert_relative_error(outputs, expected, limits=None):
    """Each output's relative L2 error is at most its limit, by default 1e-4."""
    assert outputs.keys() == expected.keys()
    for name, want in expected.items():
        assert (outputs[name].dtype, outputs[name].shape) == (want.dtype, want.shape), name
        error = np.linalg.norm(outputs[name].astype(np.float64) - want) / np.linalg.norm(want)
        assert error <= (limits[name] if limits else 1e-4), name
