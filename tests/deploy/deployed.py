"""Runs compiled files as a deployment does: with the runtime alone, here or under emulation."""

import subprocess

import ml_dtypes
import numpy as np
import safetensors.numpy

from tests.harness import ROOT

BUILT = ROOT / "bazel-bin"
HERE = [BUILT / "tests/deploy/run-model"]
QEMU = BUILT / "third_party/aarch64/qemu"
AARCH64 = [QEMU, BUILT / "tests/deploy/run-model-aarch64"]

KINDS = {"F": "float", "I": "int", "U": "uint"}
IRREGULAR = {"BOOL": np.bool_, "BF16": ml_dtypes.bfloat16}


def save(arrays, path):
    safetensors.numpy.save_file({k: np.array(a, order="C") for k, a in arrays.items()}, path)
    return path


def load(path):
    def convert(dtype, shape, data):
        return np.frombuffer(data, IRREGULAR.get(dtype) or KINDS[dtype[0]] + dtype[1:]).reshape(
            shape
        )

    return {name: convert(**fields) for name, fields in safetensors.deserialize(path.read_bytes())}


def call(machine, model, inputs, *weights):
    given = save(inputs, model.with_name("inputs.safetensors"))
    command = [*machine, model, given, model.with_name("outputs.safetensors"), *weights]
    return subprocess.run(command, capture_output=True, text=True)


def run(machine, model, inputs, *weights):
    result = call(machine, model, inputs, *weights)
    assert result.returncode == 0, result.stderr
    return load(model.with_name("outputs.safetensors"))
