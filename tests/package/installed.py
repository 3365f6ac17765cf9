"""An installation of Plait, used as on a machine that has none of the toolchain."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.harness import ROOT

HOME = Path(os.environ["PLAIT_DEV_HOME"])
TOOLCHAIN = HOME / "toolchain"
MODEL = ROOT / "examples/classifier.onnxtxt"
INPUTS, EXPECTED = ROOT / "examples/inputs.npz", ROOT / "examples/expected.npz"

RUN_IN_PYTHON = f"""
import numpy as np, plait
outputs = plait.compile("{MODEL}")(dict(np.load("{INPUTS}")))
np.testing.assert_allclose(outputs[0], np.load("{EXPECTED}")["probabilities"], 1e-4)
assert plait.jit(lambda x: (x * 2).sum())(np.ones(3)) == 6
"""


@dataclass(frozen=True)
class Installed:
    """A virtual environment, which is also the folder that commands run in."""

    folder: Path

    @property
    def package(self):
        return next(self.folder.glob("lib/python*/site-packages/plait"))

    def shell(self, command, **variables):
        """Returns all that it printed."""
        plain = {"PATH": f"{self.folder}/bin:/usr/bin:/bin", "PLAIT_NO_CACHE": "1"}
        result = subprocess.run(
            ["bash", "-ec", command],
            cwd=self.folder,
            env=plain | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert result.returncode == 0, result.stdout
        return result.stdout

    def python(self, source, **variables):
        return self.shell('python -c "$SOURCE"', SOURCE=source, **variables)

    def run_in_shell(self, **variables):
        commands = (
            f"plait compile {MODEL} -o model.plait; "
            f"plait run model.plait --input {INPUTS} --expect {EXPECTED}"
        )
        return self.shell(commands, **variables)

    def build_example(self, flags="$(plait-config --cflags --libs)", **variables):
        source = ROOT / "examples/embed/embed.c"
        build = f"cc -std=c11 -Wall -Wextra -Werror {source} {flags} -o embed"
        return self.shell(f"{build}; ./embed {MODEL}", **variables)

    def build_example_with_cmake(self):
        configure = (
            f'cmake -S {ROOT}/examples/embed -B build -DPlait_DIR="$(plait-config --cmake-dir)"'
        )
        return self.shell(f"{configure}; cmake --build build; build/embed {MODEL}")


def install(wheel, python, folder, *more):
    uv, environment = TOOLCHAIN / "bin/uv", os.environ | {"UV_SYSTEM_CERTS": "1"}
    subprocess.run([uv, "venv", "-q", "--python", python, folder], check=True)
    command = [uv, "pip", "install", "-q", "--python", folder, wheel, *more]
    subprocess.run(command, env=environment, check=True)
    return Installed(folder)
