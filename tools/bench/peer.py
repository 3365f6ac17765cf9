"""Runs the zoo's models on one engine, in a process of its own: `peer.py ENGINE THREADS`.

It answers each line of input with a number. For `load CASE`, that is the seconds from the model's
file to a first result, and for `time SECONDS`, the median milliseconds of a run.
"""

import importlib
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, Any]
Run = Callable[[Arrays], object]
Loader = Callable[[Path, int], Run]

# The same as in `plait bench`.
WARM_UP_SECONDS = 0.1
FEWEST_RUNS = 3


def import_plait() -> Loader:
    import plait

    def load(model: Path, threads: int) -> Run:
        loaded = plait.compile(model, threads=threads)
        return lambda inputs: loaded(**inputs)

    return load


def open_session(model: Path, threads: int) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def import_onnxruntime() -> Loader:
    importlib.import_module("onnxruntime")  # Before the clock starts.

    def load(model: Path, threads: int) -> Run:
        session = open_session(model, threads)
        return lambda inputs: session.run(None, inputs)

    return load


def import_openvino() -> Loader:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # It would report usage.
    import openvino

    def load(model: Path, threads: int) -> Run:
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_HYPER_THREADING": True,  # Or it may use fewer threads than it is given.
        }
        request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
        return lambda inputs: request.infer(inputs, share_inputs=True, share_outputs=True)

    return load


def import_torch() -> Loader:
    """It compiles the module that the file was exported from, with its weights frozen."""
    import torch

    from tools.bench import catalog, zoo

    def load(model: Path, threads: int) -> Run:
        torch.set_num_threads(threads)
        torch.set_grad_enabled(False)
        torch.compiler.reset()
        module, _ = zoo.build(model.parent.name, catalog.CASES)
        compiled = torch.compile(module, dynamic=False, options={"freezing": True})
        return lambda inputs: compiled(*map(torch.from_numpy, inputs.values()))

    return load


PEERS = {
    "ONNX Runtime": import_onnxruntime,
    "OpenVINO": import_openvino,
    "torch.compile": import_torch,
}


def time_runs(run: Callable[[], object], seconds: float, fewest: int) -> list[float]:
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline or len(times) < fewest:
        run()
        times.append(time.perf_counter() - start)
    return times


def serve(load: Callable[[str], tuple[Callable[[], object], float]]) -> None:
    """`load` gives what runs a case, and the seconds that its first result took."""
    for line in sys.stdin:
        command, argument = line.strip().split(maxsplit=1)
        if command == "load":
            run, answer = load(argument)
        else:
            time_runs(run, WARM_UP_SECONDS, 1)
            answer = 1e3 * statistics.median(time_runs(run, float(argument), FEWEST_RUNS))
        print(answer, flush=True)


def main(engine: str, threads: int) -> None:
    load_model = (PEERS | {"Plait": import_plait})[engine]()

    def load(folder: str) -> tuple[Callable[[], object], float]:
        inputs = dict(np.load(Path(folder, "inputs.npz")))
        start = time.perf_counter()
        run = load_model(Path(folder, "model.onnx"), threads)
        run(inputs)
        return lambda: run(inputs), time.perf_counter() - start

    serve(load)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
