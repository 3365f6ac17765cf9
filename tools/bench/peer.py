"""Times ONNX Runtime or OpenVINO in a process of its own: `peer.py ENGINE FOLDER THREADS`.

It prints the seconds from the model's file to a first result. Then for each line of input, which
is a number of seconds to measure for, it prints the median milliseconds of a run.
"""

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


def import_onnxruntime() -> Loader:
    import onnxruntime

    onnxruntime.disable_telemetry_events()

    def load(model: Path, threads: int) -> Run:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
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


ENGINES = {"ONNX Runtime": import_onnxruntime, "OpenVINO": import_openvino}


def time_runs(run: Callable[[], object], seconds: float, fewest: int) -> list[float]:
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline or len(times) < fewest:
        run()
        times.append(time.perf_counter() - start)
    return times


def serve(run: Callable[[], object], first_result_s: float) -> None:
    print(first_result_s, flush=True)
    for line in sys.stdin:
        time_runs(run, WARM_UP_SECONDS, 1)
        print(1e3 * statistics.median(time_runs(run, float(line), FEWEST_RUNS)), flush=True)


def main(engine: str, folder: Path, threads: int) -> None:
    load = ENGINES[engine]()
    inputs = dict(np.load(folder / "inputs.npz"))
    start = time.perf_counter()
    run = load(folder / "model.onnx", threads)
    run(inputs)
    serve(lambda: run(inputs), time.perf_counter() - start)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
