"""Runs clang-tidy with Bazel's flags on the given C++ files, or on all of them.

clang-tidy is slower than the compiler, so a file is skipped if it has passed before with the same
flags, configuration, contents and project headers.
"""

import functools
import hashlib
import itertools
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[2]
HOME = Path(os.environ["PLAIT_DEV_HOME"])
PASSED = HOME / "tidy-passed"
JOBS = 2  # Each takes more than a gigabyte.

# Where quoted includes are found: among the sources, or among the generated files.
INCLUDE_FOLDERS = [ROOT, ROOT / "bazel-bin"]
# The options that are followed by the path of the source, an output or the precompiled header.
PATH_OPTIONS = ("-c", "-o", "-MF", "-include-pch")
# What lets another release of clang see the headers that the toolchain's own does.
TOOLCHAIN = HOME / "toolchain"
TOOLCHAIN_FLAGS = [
    "--target=x86_64-conda-linux-gnu",
    f"--config={TOOLCHAIN}/bin/x86_64-conda-linux-gnu-clang++.cfg",
    f"--gcc-toolchain={TOOLCHAIN}",
]


def bazel(*arguments: str) -> str:
    return subprocess.check_output(
        [ROOT / "dev", "bazel", *arguments, "--noshow_progress"], text=True
    )


def compile_flags(execution_root: str) -> dict[str, list[str]]:
    """The compiler's flags for each source file.

    Bazel also reports the configurations of earlier builds, such as the wheel's for another Python,
    whose headers are no longer in the execution root. So the default configuration comes first.
    """
    default = os.path.relpath(bazel("info", "bazel-bin").strip(), execution_root) + "/"
    query = bazel("aquery", "mnemonic(CppCompile, //...)", "--output=jsonproto")
    flags: dict[str, list[str]] = {}
    for action in json.loads(query)["actions"]:
        words = action["arguments"]
        source, output = (words[words.index(option) + 1] for option in ("-c", "-o"))
        if source not in flags or output.startswith(default):
            flags[source] = TOOLCHAIN_FLAGS + [
                word
                for before, word in itertools.pairwise(words)
                if before not in PATH_OPTIONS and word not in (*PATH_OPTIONS, "-MD")
            ]
    return flags


@functools.cache
def direct_includes(file: Path) -> list[Path]:
    names = re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE)
    return [
        path for name in names for folder in INCLUDE_FOLDERS if (path := folder / name).exists()
    ]


def fingerprint(source: str, flags: list[str]) -> str:
    files = [ROOT / ".clang-tidy", *sorted(ROOT.glob("third_party/*.yml")), ROOT / source]
    for file in files:  # The list grows.
        files += [header for header in direct_includes(file) if header not in files]
    return hashlib.sha256(
        repr((source, flags, [f.read_text() for f in files])).encode()
    ).hexdigest()


def check(source: str, flags: list[str], execution_root: str) -> bool:
    stamp = PASSED / fingerprint(source, flags)
    if stamp.exists():
        return True
    tool = HOME / "tidy/bin/clang-tidy"
    options = ["--quiet", f"--config-file={ROOT}/.clang-tidy"]
    if source.endswith(".c"):  # C has names like the C API's.
        options.append("--checks=-readability-identifier-naming")
    command = [str(tool), *options, source, "--", *flags]
    result = subprocess.run(command, cwd=execution_root, capture_output=True, text=True)
    if result.returncode:
        print(f"clang-tidy {source}: failed\n{result.stdout or result.stderr}", flush=True)
        return False
    print(f"clang-tidy {source}: passed", flush=True)
    stamp.touch()
    return True


def main(sources: list[str]) -> int:
    execution_root = bazel("info", "execution_root").strip()
    flags = compile_flags(execution_root)
    if unknown := [source for source in sources if source not in flags]:
        sys.exit(f"Bazel does not compile {', '.join(unknown)}")
    PASSED.mkdir(exist_ok=True)
    with ThreadPoolExecutor(JOBS) as pool:
        passed = list(pool.map(lambda s: check(s, flags[s], execution_root), sources or flags))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
