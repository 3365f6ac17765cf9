"""Plait against its own limits: the arithmetic peak, and the time and memory of compiling."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.bench import catalog, engines, zoo
from tools.bench.report import print_row


def print_peaks(names: list[str], options: argparse.Namespace) -> None:
    """The longest kernel of each model, beside the peak that the profiler measures with it."""
    print_row("peak", ["GFLOP/s", "peak GFLOP/s", "share"])
    for name in names:
        folder = zoo.exported(name, catalog.CASES)
        run = [
            folder / "model.onnx",
            "--input",
            folder / "inputs.npz",
            "--threads",
            options.threads,
        ]
        engines.check(folder, *run)
        report = engines.plait("bench", *run, "--profile", "--json", "--seconds", options.seconds)
        profile = json.loads(report)["profile"]
        rate, peak = profile["kernels"][0]["gflops"], profile["roofline"]["gflops"]["f32"]
        print_row(name, [f"{rate:.0f}", f"{peak:.0f}", f"{rate / peak:.0%}"])


def peak_bytes_of(*arguments: object) -> int:
    """The largest resident size of the tool, with the pages of the files that it maps."""
    # A child starts with its parent's size, so the parent must be a small process.
    script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", script, *map(str, (engines.PLAIT, *arguments))]
    return 1024 * int(subprocess.check_output(command))


def print_compiling(names: list[str], _: argparse.Namespace) -> None:
    print_row("compiling", ["weights MB", "peak MB", "2 x weights + 300"])
    for name in names:
        folder = zoo.exported(name, catalog.CASES)
        weights = sum(file.stat().st_size for file in folder.glob("model.onnx*")) / 1e6
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "model.plait")
            peak = peak_bytes_of("compile", folder / "model.onnx", "-o", output, "--no-cache") / 1e6
        print_row(name, [f"{size:.0f}" for size in (weights, peak, 2 * weights + 300)])
