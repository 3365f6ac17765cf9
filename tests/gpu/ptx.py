"""Compiles models with the real GPU back end, and assembles their kernels."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.harness import BACKENDS, Tool

PTXAS = Path(os.environ["PLAIT_TOOLCHAIN"]) / "bin/ptxas"


def assemble(model, folder, *options, arch="sm_90"):
    """The PTX of each kernel, after checking that it assembles and spills no registers."""
    dump = folder / arch
    tool = Tool(BACKENDS["cpu"], folder)
    tool.compile(model, "--target", "cuda", "--arch", arch, "--dump-ir", dump, *options)
    files = sorted(dump.glob("*.ptx"))

    def run(file):
        strict = ["--warning-as-error", "--warn-on-spills"]
        if not file.stem.endswith("_argsort"):  # A quicksort keeps a stack of ranges.
            strict.append("--warn-on-local-memory-usage")
        command = [PTXAS, f"-arch={arch}", *strict, "-o", file.with_suffix(".cubin"), file]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(run, files))
    assert files
    return [file.read_text() for file in files]
