"""The wheel, installed outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from tests.harness import ROOT
from tests.package.installed import HOME, MODEL, RUN_IN_PYTHON, TOOLCHAIN, Installed, install

OLDEST_PYTHON = HOME / "wheel/bin/python"
MANYLINUX_2_28 = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0)}
SYSTEM = r"lib(c|m|dl|pthread|rt|gcc_s|stdc\+\+)\.so\.\d|ld-linux-x86-64\.so\.2"
TRACED = "total starts with 10\n"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([ROOT / "dev", "wheel", folder], check=True)
    (made,) = folder.iterdir()
    return made


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    return install(wheel, OLDEST_PYTHON, tmp_path_factory.mktemp("oldest"), "pytest")


@pytest.fixture(scope="module")
def beside_others(wheel, tmp_path_factory):
    """With the tests' own Python, and all of its packages."""
    made = install(wheel, sys.executable, tmp_path_factory.mktemp("newer"), "--no-deps")
    (made.package.parent / "others.pth").write_text(sysconfig.get_path("purelib"))
    return made


def binaries(installed):
    return [*installed.package.rglob("*.so*"), installed.package / "bin/plait"]


def read(tool, *arguments):
    return subprocess.check_output([TOOLCHAIN / "bin" / tool, *arguments], text=True)


def test_the_wheel_and_the_runtime_are_small(wheel, installed):
    assert wheel.stat().st_size < 60e6
    assert (installed.package / "lib/libplait_runtime.so").stat().st_size < 500e3


def test_it_has_the_licenses_of_what_it_bundles(wheel):
    licensed = re.findall(r"licenses/([^/]+)/\S", "\n".join(zipfile.ZipFile(wheel).namelist()))
    assert {"llvmdev", "libonnx", "libprotobuf", "libabseil", "libstdcxx"} <= set(licensed)


def test_the_runtime_needs_only_the_systems_libraries(installed):
    table = read("llvm-readelf", "-d", installed.package / "lib/libplait_runtime.so")
    needed = re.findall(r"Shared library: \[(.*)\]", table)
    assert needed
    assert all(re.fullmatch(SYSTEM, name) for name in needed)


def test_nothing_needs_a_newer_system_than_the_tag_says(installed):
    table = read("llvm-readelf", "-V", *binaries(installed))
    versions = set(re.findall(r"Name: (GLIBC|GLIBCXX|CXXABI|GCC)_([\d.]+) ", table))
    assert len(versions) > 10
    for series, number in versions:
        assert tuple(map(int, number.split("."))) <= MANYLINUX_2_28[series], (series, number)


def test_only_plaits_own_names_are_exported(installed):
    table = read("llvm-nm", "-DP", "--defined-only", *binaries(installed))
    names = {row[0] for row in map(str.split, table.splitlines()) if row[1:] and row[1] != "A"}
    assert {"plait_program_import", "plait_model_load"} <= names
    own = re.compile(r"plait_|PyInit__core$|_Z(T[HISVW]|Z|GVZ)?NK?5plait")
    assert [name for name in names if not own.match(name)] == []


def test_the_command_runs_a_model_with_nothing_from_the_toolchain(installed):
    log = installed.run_in_shell(LD_DEBUG="libs")
    loaded = re.findall(r"calling init: (.*)", log)
    assert any(path.endswith("libplait.so") for path in loaded)
    assert not [path for path in loaded if path.startswith((str(TOOLCHAIN), str(ROOT)))]


@pytest.mark.parametrize("environment", ["installed", "beside_others"])
def test_python_runs_a_model(environment, request):
    request.getfixturevalue(environment).python(RUN_IN_PYTHON)


def test_the_oldest_python_sees_what_a_function_reads(installed):
    """That rests on bytecode, which differs between releases."""
    shutil.copy(ROOT / "tests/python/test_staleness.py", installed.folder)
    installed.shell("python -m pytest -qx test_staleness.py")


def test_the_command_and_python_share_their_compiled_code(installed, tmp_path):
    cache = {"PLAIT_NO_CACHE": "0", "PLAIT_CACHE_DIR": str(tmp_path)}
    installed.run_in_shell(**cache)
    installed.python(f"import plait; plait.compile('{MODEL}')", **cache)
    assert len(list(tmp_path.iterdir())) == 1


needs_c_tools = pytest.mark.skipif(
    not all(shutil.which(tool, path="/usr/bin:/bin") for tool in ("cc", "cmake", "pkg-config")),
    reason="needs the system's cc, cmake and pkg-config",
)


@needs_c_tools
def test_the_c_example_builds_in_each_way(installed):
    found = "$(PKG_CONFIG_PATH=$(plait-config --pkg-config-path) pkg-config --cflags --libs plait)"
    assert installed.build_example().endswith(TRACED)
    assert installed.build_example(found).endswith(TRACED)
    assert installed.build_example_with_cmake().endswith(TRACED)


@needs_c_tools
def test_the_headers_suit_the_systems_cxx_compiler(installed):
    (installed.folder / "use.cpp").write_text(
        f"""#include <plait/compiler.hpp>
        using plait::compiler::Program;
        int main() {{ return Program::load("{MODEL}").compile().inputs().empty(); }}"""
    )
    installed.shell("c++ -std=c++20 -Wall -Werror use.cpp $(plait-config --cflags --libs); ./a.out")


OTHERS = """
import sys, os
sys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_NOW)
import ctypes
ctypes.CDLL("{toolchain}/lib/libLLVM.so.21.1", os.RTLD_GLOBAL)
import onnx, onnxruntime
sys.setdlopenflags(os.RTLD_NOW)
import torch, jax
"""
USE_OTHERS = f"""
model = onnx.parser.parse_model(open("{MODEL}").read())
onnx.checker.check_model(model, full_check=True)
onnxruntime.InferenceSession(model.SerializeToString()).run(None, {{"points": [[1.0, 2.0]]}})
assert jax.jit(lambda x: x + 1)(1) == torch.ones(2).sum().item()
"""
GLOBAL_PLAIT = """
import sys, os, numpy
sys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_NOW)
import plait
"""


@pytest.mark.parametrize("plait_first", [False, True])
def test_it_works_beside_other_compilers_in_the_global_scope(beside_others, plait_first):
    imports = [GLOBAL_PLAIT, OTHERS.format(toolchain=TOOLCHAIN)][:: 1 if plait_first else -1]
    source = "".join([*imports, RUN_IN_PYTHON, USE_OTHERS, RUN_IN_PYTHON])
    beside_others.python(source, JAX_PLATFORMS="cpu", ORT_DISABLE_TELEMETRY="1")


@needs_c_tools
def test_no_symbol_binds_between_plait_and_the_hosts_own_libraries(installed):
    """The host has the very same ONNX and protobuf, so that every name could clash."""
    theirs = (
        f"-Wl,--no-as-needed,-rpath,{TOOLCHAIN}/lib {TOOLCHAIN}/lib/lib{{onnx.so,LLVM.so.21.1}}"
    )
    ours = "$(plait-config --cflags --libs)"
    for flags in (f"{theirs} {ours}", f"{ours} {theirs}"):
        assert installed.build_example(f"{flags} -Wl,--allow-shlib-undefined").endswith(TRACED)
        log = installed.shell(f"LD_BIND_NOW=1 LD_DEBUG=bindings ./embed {MODEL}")
        pairs = set(re.findall(r"binding file (\S+) \[0\] to (\S+) ", log))
        sides = {
            ("libplait" in user, "libplait" in owner)
            for user, owner in pairs
            if "./embed" not in (user, owner) and not re.search(SYSTEM, user + owner)
        }
        assert sides == {(True, True), (False, False)}


@pytest.mark.full
@needs_c_tools
def test_pip_installs_it_from_a_git_repository(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(
        [tmp_path / "bin/pip", "install", f"git+file://{ROOT}"], env=environment, check=True
    )
    installed = Installed(tmp_path)
    installed.run_in_shell()
    installed.python(RUN_IN_PYTHON)
    assert installed.build_example().endswith(TRACED)
    assert installed.build_example_with_cmake().endswith(TRACED)
