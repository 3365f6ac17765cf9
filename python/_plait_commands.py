"""The commands that the wheel installs. They start quickly because they do not import `plait`."""

import os
import signal
import sys

PREFIX = os.path.join(os.path.dirname(os.path.abspath(__file__)), "plait")


def tool() -> None:
    """`plait`, which is a native program."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec keeps that.
    os.environ.setdefault("PLAIT_PYTHON", sys.executable)  # For a .pt2 file.
    os.execv(f"{PREFIX}/bin/plait", ["plait", *sys.argv[1:]])


def config() -> None:
    """`plait-config`."""
    import argparse

    runtime = f"-L{PREFIX}/lib -Wl,-rpath,{PREFIX}/lib -lplait_runtime"
    answers = {
        "--cflags": (f"-I{PREFIX}/include", "the compiler's flags"),
        "--libs": (f"{runtime} -lplait", "the linker's flags for both libraries"),
        "--runtime-libs": (runtime, "the linker's flags for the runtime alone"),
        "--cmake-dir": (f"{PREFIX}/lib/cmake/Plait", "the value for Plait_DIR"),
        "--pkg-config-path": (f"{PREFIX}/lib/pkgconfig", "the folder for PKG_CONFIG_PATH"),
        "--prefix": (PREFIX, "the folder that has bin, include and lib"),
    }
    parser = argparse.ArgumentParser(description="Prints what a C or C++ build needs for Plait.")
    for option, (answer, meaning) in answers.items():
        parser.add_argument(option, dest="asked", action="append_const", const=answer, help=meaning)
    if not (asked := parser.parse_args().asked):
        parser.error("give at least one option")
    print(*asked)
