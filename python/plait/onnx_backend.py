"""ONNX's backend interface, as `onnx.backend.test` drives it. It needs the `onnx` package."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from plait._core import Error
from plait._options import FilePath
from plait._session import InferenceSession, get_available_providers

__all__ = ["Backend", "Prepared", "prepare", "run_model", "run_node", "supports_device"]

_PROVIDERS = {"CPU": "CPUExecutionProvider", "CUDA": "CUDAExecutionProvider"}


def _provider_for(device: str) -> str | None:
    provider = _PROVIDERS.get(device.removesuffix(":0"))
    return provider if provider in get_available_providers() else None


def _by_name(names: Sequence[str], inputs: Any) -> dict[str, Any]:
    if not isinstance(inputs, Mapping):
        arrays = inputs if isinstance(inputs, list | tuple) else [inputs]
        if len(arrays) != len(names):
            raise Error(f"the model has {len(names)} inputs, not {len(arrays)}")
        inputs = dict(zip(names, arrays, strict=True))
    return {name: np.asarray(x) if np.isscalar(x) else x for name, x in inputs.items()}


class Prepared(base.BackendRep):
    """A compiled model."""

    def __init__(self, session: InferenceSession) -> None:
        self.session = session
        self._input_names = [port.name for port in session.get_inputs()]
        self._output_names = [port.name for port in session.get_outputs()]
        self._outputs = base.namedtupledict("Outputs", self._output_names)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes one array, a list of them or a dict. The outputs can be indexed by name."""
        feed = _by_name(self._input_names, inputs)
        return self._outputs(*self.session.run(self._output_names, feed))


class Backend(base.Backend):
    """Compiles models to native code. Keywords go to `plait.InferenceSession`."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """ "CPU", and "CUDA" if there is a GPU."""
        return _provider_for(device) is not None

    @classmethod
    def prepare(
        cls, model: onnx.ModelProto | FilePath | bytes, device: str = "CPU", **kwargs: Any
    ) -> Prepared:
        """Raises `plait.Error`, with the reason, for a model that Plait cannot run."""
        if not (provider := _provider_for(device)):
            raise Error(f"the device {device} is not available")
        source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
        return Prepared(InferenceSession(source, providers=[provider], **kwargs))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node, under the newest opset or the keyword `opset_version`."""
        helper = onnx.helper
        feed = _by_name([name for name in node.input if name], inputs)
        ports = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        usual = 1 if node.domain else onnx.defs.onnx_opset_version()
        opset = helper.make_opsetid(node.domain, kwargs.pop("opset_version", usual))
        graph = helper.make_graph([node], "node", ports, results)
        return cls.run_model(
            helper.make_model(graph, opset_imports=[opset]), feed, device, **kwargs
        )


prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
