"""Loads one engine as a server would: `serving_load.py ENGINE MODEL FOLDER THREADS SECONDS`.

It prints the peak bytes that the loaded model adds to the process while one caller runs it, and
then the runs per second of several callers at once.
"""

import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from tools.bench import peer

CALLERS = 4


def import_plait() -> peer.Loader:
    import plait

    return lambda model, threads: plait.load(model, threads=threads)


ENGINES = {"Plait": import_plait, "ONNX Runtime": peer.import_onnxruntime}


def memory(field: str) -> int:
    """Resident memory counts the pages of mapped weights too."""
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def runs_per_second(run: peer.Run, inputs: peer.Arrays, seconds: float) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(CALLERS) as pool:
        callers = [
            pool.submit(peer.time_runs, lambda: run(inputs), seconds, 1) for _ in range(CALLERS)
        ]
    return sum(len(caller.result()) for caller in callers) / (time.perf_counter() - start)


def main(engine: str, model: Path, folder: Path, threads: int, seconds: float) -> None:
    load = ENGINES[engine]()
    inputs = dict(np.load(folder / "inputs.npz"))
    before = memory("VmRSS")
    run = load(model, threads)
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak of loading.
    peer.time_runs(lambda: run(inputs), 0, peer.FEWEST_RUNS)
    peak = memory("VmHWM") - before
    runs_per_second(run, inputs, peer.WARM_UP_SECONDS)
    print(peak, runs_per_second(run, inputs, seconds))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]), float(sys.argv[5]))
